"""`neural-td predict`: a model's values for the states in a file."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from neural_td.errors import DataError, DataWarning
from neural_td.evaluation.model import ValueModel, far_outside
from neural_td.files import writing
from neural_td.logs.states import read_states


def predict(model_path: Path, file: Path, out: Path, obs: Sequence[str], overwrite: bool) -> int:
    """Write a CSV file with the `value` of each state in `file`, and return the number of rows.

    Each row also has its position in `file`, and whether it is `outside` the log.
    """
    if out.is_dir():
        raise DataError(f"{out} is a folder. Give --out the name of a CSV file.")
    if out.exists() and any(
        each.exists() and out.samefile(each) for each in (file, model_path, model_path / "model.npz")
    ):
        raise DataError(f"the output {out} would replace an input. Choose another name.")
    if out.exists() and not overwrite:
        raise DataError(f"{out} exists. Choose another name, or pass --overwrite.")
    model = ValueModel.load(model_path)
    states, places = read_states(file, model.features, obs)
    if states.shape[1] != (taken := len(model.scaler.mean)):
        raise DataError(f"{file}: its states have {states.shape[1]} features, but the model takes {taken}")
    if not model.features and not obs:
        warnings.warn("This model has no names for its features, so they are matched by position.", DataWarning, 2)
    table = pd.concat([pd.Series(model.values_of(states), name="value"), places], axis=1)
    table["outside"] = model.outside(states)
    if far := table["outside"].sum():
        warnings.warn(f"{far_outside(far, len(table))} The column `outside` marks them.", DataWarning, 2)
    with writing(out) as temporary:
        table.to_csv(temporary, index=False, float_format="%.8g")
    return len(table)
