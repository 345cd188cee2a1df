"""Read states without rewards, matched by name to a model's features, for prediction."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neural_td.core.arrays import Floats
from neural_td.errors import DataError
from neural_td.logs import arrays, naming, read_chunks
from neural_td.logs.cells import Cells, labels_of
from neural_td.logs.names import check_size, shortened, state_names
from neural_td.logs.rows import feature_names
from neural_td.logs.said import canonical
from neural_td.logs.tables import read_frame


def _columns(header: list[str], features: Sequence[str], obs: Sequence[str]) -> list[str]:
    """The columns to read for a model's features.

    A feature such as `obs_1` is a column of its own, or an entry of the lists in the column `obs`. One such as
    `site=north` is a column of its own, or says whether the column `site` holds that label.
    """
    if obs:
        wanted = list(map(canonical, obs))
    elif features:
        names = list(map(canonical, features))
        stems = {name: stem for name in names if (stem := name.rpartition("_")[0]) in header and name[-1].isdigit()}
        stems |= {name: name.partition("=")[0] for name in names if "=" in name}
        wanted = list(dict.fromkeys(name if name in header else stems.get(name, name) for name in names))
    elif not (wanted := state_names(header)):
        raise DataError("this model does not know its columns' names. Give them in their order with --obs.")
    if missing := [name for name in wanted if name not in header]:
        needs = f"The model takes {shortened(features)}. " if features else ""
        raise DataError(
            f"column {missing[0]} is missing. {needs}Found: {shortened(filter(None, header), 20)}. "
            "To use other columns, name them in the model's order with --obs."
        )
    if twice := [name for name in wanted if header.count(name) > 1]:
        raise DataError(f"column {twice[0]} appears twice. Rename the one that should be ignored.")
    return wanted


def _in_order(states: Floats, found: list[str], features: Sequence[str], renamed: bool) -> Floats:
    """Put the columns in the order of `features`. If the user `renamed` them, they are in that order already."""
    wanted = list(map(canonical, features))
    if sorted(found) == sorted(wanted) and not renamed:
        return states[:, [found.index(name) for name in wanted]]
    if features and not (renamed and len(found) == len(wanted)):
        raise DataError(f"the model takes {shortened(features)}, but the columns give {shortened(found)}")
    return states


def states_of(
    chunks: Iterable[pd.DataFrame], features: Sequence[str], obs: Sequence[str] = ()
) -> tuple[Floats, pd.DataFrame]:
    """Parse the states in the order of `features`, and return them with each row's location in the input.

    `obs` has other names for the features, in the same order.
    """
    cells, parts, places = Cells(), [], []
    for chunk in chunks:
        header = list(map(canonical, chunk.columns))
        wanted = _columns(header, features, obs)
        if (chunk := chunk.dropna(how="all")).empty:
            continue
        tables, found = [], []
        for name in wanted:
            column = chunk.iloc[:, header.index(name)]
            one_hot = [each for each in features if "=" in each and canonical(each.partition("=")[0]) == name]
            if one_hot:
                labels = np.array(labels_of(column))[:, None]
                tables.append(1.0 * (labels == [each.partition("=")[2] for each in one_hot]))
            else:
                tables.append(cells.states(column))
            found += list(map(canonical, one_hot)) or feature_names(name, tables[-1].shape[1])
        parts.append(_in_order(np.hstack(tables), found, features, bool(obs)))
        places.append(chunk.index.to_frame(index=False))
        check_size(max(sum(map(len, parts)), chunk.attrs.get("rows", 0)), len(found))
    if not parts:
        raise DataError("there are no rows")
    cells.finish()
    return np.concatenate(parts), pd.concat(places, ignore_index=True)


def named_states(table: Any, features: Sequence[str]) -> tuple[Floats, bool] | None:
    """The states in a DataFrame, a row of one or a dict, and whether it is a single state. None if it has no names."""
    if isinstance(table, pd.Series) and not set(map(canonical, features)) & set(map(canonical, table.index[:2000])):
        return None
    single = isinstance(table, pd.Series) or (isinstance(table, dict) and not any(map(np.ndim, table.values())))
    frame = pd.DataFrame([table] if single else table)
    if isinstance(frame.columns, pd.RangeIndex) and "0" not in features and frame.shape[1] == len(features):
        return None
    if frame.isna().all(axis=1).any():
        raise DataError("some rows are empty or all NaN. Drop them first.")
    return states_of(read_frame(frame), features)[0] if len(frame) else np.zeros((0, len(features))), single


def read_states(path: Path, features: Sequence[str], obs: Sequence[str]) -> tuple[Floats, pd.DataFrame]:
    """Read the states in a file or folder, with each row's location, as `states_of` does."""

    def choose(names: list[str]) -> tuple[list[int], list[int], list[int]]:
        header = list(map(canonical, names))
        return list(map(header.index, _columns(header, features, obs))), [], []

    def of_arrays(stored: arrays.Arrays) -> Iterator[pd.DataFrame]:
        chosen = dict(list(stored.items())[place] for place in choose(list(stored))[0])
        arrays.check_arrays(chosen, list(chosen), 1)
        if len(lengths := {each.shape[0] for each in chosen.values()}) > 1:
            raise DataError(f"{shortened(chosen)} differ in length. Give a row of each for each state.")
        index = pd.RangeIndex(1, lengths.pop() + 1, name="row")
        return arrays.chunks({key: np.asarray(each) for key, each in chosen.items()}, index)

    with naming(path):
        return states_of(read_chunks(path, choose, of_arrays), features, obs)
