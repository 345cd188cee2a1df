"""`evaluate`: learn a value function from a log, and estimate the policy's value and the model's error."""

import sys
import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from neural_td.analysis.statistics import mean_interval
from neural_td.core.arrays import Floats
from neural_td.core.transitions import Transitions
from neural_td.errors import DataError, DataWarning
from neural_td.evaluation.accuracy import estimate_accuracy
from neural_td.evaluation.blending import Blend
from neural_td.evaluation.candidate import LSTD, NETWORK
from neural_td.evaluation.data import KFoldData
from neural_td.evaluation.diagnostics import warnings_about
from neural_td.evaluation.result import Evaluation
from neural_td.evaluation.search import learn
from neural_td.evaluation.start_value import start_value
from neural_td.logs import read_log


def _error_table(data: KFoldData, blend: Blend, returns: Floats) -> pd.DataFrame:
    """The out-of-fold errors of the model, the best LSTD and a constant, for `Evaluation.errors`.

    Errors within an episode are correlated, so the interval is Student's over episodes, weighted by their lengths.
    """
    lstd = min((each.values for each in blend.candidates if each.kind == LSTD), key=data.score)
    known, rows = np.isfinite(returns), {}
    episodes = np.unique(data.segment[known], return_inverse=True)[1]
    sizes = np.bincount(episodes)
    for name, values in {NETWORK: blend.values, LSTD: data.clipped(lstd), "constant": 0 * lstd}.items():
        error, low, high = np.nan, np.nan, np.nan
        if len(sizes):
            squares = np.bincount(episodes, (data.unstandardised(values[: len(data)]) - returns)[known] ** 2)
            mean = squares.sum() / sizes.sum()
            error, low, high = np.sqrt(np.maximum(mean_interval(mean + (squares - mean * sizes) / sizes.mean()), 0))
        td_error = data.spread * np.sqrt(np.mean(data.steps(1).errors(values) ** 2))
        rows[name] = {"rms_error": error, "ci_low": low, "ci_high": high, "td_error": td_error}
    return pd.DataFrame(rows).T


def _out_of_fold_values(data: KFoldData, blend: Blend, by_model: Floats) -> tuple[Floats, Floats]:
    """V at each row of the log and at its next state, from fits that did not see the row.

    The final model serves for rows that were not learned from. `by_model` has its values, in the order of the input.
    """
    log, values = data.log, by_model[data.log.order]
    next_values, lasts = np.roll(values, -1), log.ends - 1
    cut_off = lasts[~log.terminated[lasts]]
    next_values[cut_off] = blend.model.values_of(log.next_states[cut_off])
    values[data.rows] = data.unstandardised(blend.values[: len(data)])
    next_values[data.rows] = data.unstandardised(blend.values[data.steps(1).next_points])
    return values, next_values


def evaluate(
    data: Transitions | pd.DataFrame | str | PathLike[str],
    gamma: float,
    *,
    obs: str | Sequence[str] = (),
    seed: int = 0,
    progress: bool = False,
) -> Evaluation:
    """Learn the value function of the policy that made a log, and estimate that policy's value.

    Rows that lead into each other form episodes, and each episode is scored by fits that did not see it. Suspect data
    gives a `DataWarning`.

    Args:
        data: A log's file or folder, a DataFrame, or `Transitions` with raw observations.
        gamma: The discount factor γ, from 0 to 1. It may be 1 only if episodes terminate.
        obs: The state's columns, as a list or separated by commas. By default they are found by their names.
        seed: The seed of the folds, the networks and the random features.
        progress: Whether to print the columns that are used, and progress bars, to standard error.

    Returns:
        An `Evaluation`, with the model, each row's value, and the policy's value with a 95% interval.

    Raises:
        ValueError: If the data or `gamma` cannot be used. The message names the cause.
    """
    if not 0 <= gamma <= 1:
        raise DataError(f"gamma must lie between 0 and 1, not {gamma}")
    path = None if isinstance(data, Transitions | pd.DataFrame) else Path(data)
    log = read_log(path or data, obs.split(",") if isinstance(obs, str) else obs)
    if progress:
        print(log.source.columns, file=sys.stderr)
    for sentence in log.source.warnings:
        warnings.warn(sentence, DataWarning, stacklevel=2)
    folded = KFoldData(log, gamma := float(gamma), seed)
    blend, transform = learn(folded, progress)
    values = np.where(log.post_terminal, 0.0, blend.model.values_of(log.source.states))
    start = start_value(folded, transform, *_out_of_fold_values(folded, blend, values)) if log.ordered else None
    accuracy, returns = estimate_accuracy(folded, blend, transform), log.returns(gamma)
    for sentence in (messages := list(warnings_about(folded, start, accuracy))):
        warnings.warn(sentence, DataWarning, stacklevel=2)

    table = pd.concat([pd.Series(values, name="value"), log.source.places], axis=1).assign(left_out=~log.kept)
    if isinstance(data, pd.DataFrame):  # its empty rows keep their places
        values = table.set_index("row")["value"].reindex(range(1, len(data) + 1)).to_numpy()
    details = {"name": path.resolve().name if path else "transitions", "path": path and path.resolve(), "table": table}
    details |= {"data": folded, "blend": blend, "log": log, "start": start, "accuracy": accuracy, "warnings": messages}
    errors = _error_table(folded, blend, returns[folded.rows])
    return Evaluation(blend.model, values, errors, float(np.isfinite(returns).mean()), details)
