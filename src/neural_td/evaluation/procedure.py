"""`evaluate`: learn a value function from a log, and estimate the policy's value and the model's error."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.statistics import mean_interval
from neural_td.core.arrays import Floats
from neural_td.errors import DataError, DataWarning
from neural_td.evaluation.accuracy import estimate_accuracy
from neural_td.evaluation.blending import Blend
from neural_td.evaluation.candidate import LSTD, NETWORK
from neural_td.evaluation.comparison import PolicyComparison
from neural_td.evaluation.data import KFoldData
from neural_td.evaluation.diagnostics import warnings_about
from neural_td.evaluation.inputs import MOST_POLICIES, Given, NamedLog, read_logs
from neural_td.evaluation.pooling import check_pooling
from neural_td.evaluation.result import Evaluation
from neural_td.evaluation.search import learn
from neural_td.evaluation.start_value import start_value
from neural_td.logs import naming
from neural_td.logs.said import what_is_said


def _error_table(data: KFoldData, blend: Blend, returns: Floats) -> pd.DataFrame:
    """The out-of-fold errors of the model, the best LSTD and a constant, for `Evaluation.errors`.

    Errors within an episode are correlated, so the interval is Student's over episodes, weighted by their lengths.
    """
    lstd = min((each.values for each in blend.candidates if each.kind == LSTD), key=data.score)
    known, rows = np.isfinite(returns), {}
    episodes = np.unique(data.group[known], return_inverse=True)[1]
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
    if log.openings is not None:  # the input has each row's next state
        values = blend.model.values_of(log.states)
    next_values, lasts = np.roll(values, -1), log.ends - 1
    cut_off = lasts[~log.terminated[lasts]]
    next_values[cut_off] = blend.model.values_of(log.next_states[cut_off])
    values[data.rows] = data.unstandardised(blend.values[: len(data)])
    next_values[data.rows] = data.unstandardised(blend.values[data.steps(1).next_points])
    return values, next_values


def _warn(sentences: list[str], label: str) -> None:
    for sentence in sentences:
        warnings.warn(f"{label}: {sentence}" if label else sentence, DataWarning, stacklevel=4)


def _prepared(each: NamedLog, gamma: float, seed: int, progress: bool) -> KFoldData:
    """Show what was read of a log, and split it into folds, which raises a `DataError` if it is unfit to learn from."""
    if progress:
        print(f"{each.label}: " * bool(each.label) + each.log.source.columns, file=sys.stderr)
    _warn(each.log.warnings, each.label)
    with naming(each.label or each.data):
        if each.label and not each.log.begins.any():
            raise DataError(
                "its start states are unknown, so it has no value to compare. Give the episode and the step."
            )
        check_pooling(each.log, gamma, 0 if each.label else MOST_POLICIES)
        return KFoldData(each.log, gamma, seed)


def _evaluated(each: NamedLog, folded: KFoldData, progress: bool) -> Evaluation:
    log = each.log
    blend, transform = learn(folded, progress)
    values = np.where(log.post_terminal, 0.0, blend.model.values_of(log.source.states))
    values[~log.valid] = np.nan
    start = start_value(folded, transform, *_out_of_fold_values(folded, blend, values)) if log.begins.any() else None
    accuracy, returns = estimate_accuracy(folded, blend, transform), log.returns(folded.gamma)
    _warn(messages := list(warnings_about(folded, start, accuracy)), each.label)

    table = pd.concat([pd.Series(values, name="value"), log.source.places], axis=1).assign(left_out=~log.kept)
    if isinstance(each.data, pd.DataFrame):  # its other rows keep their places
        values = table.set_index("row")["value"].reindex(range(1, len(each.data) + 1)).to_numpy()
    path = each.data.resolve() if isinstance(each.data, Path) else None
    details = {"name": each.label or (path.name if path else "transitions"), "path": path, "table": table}
    details |= {"data": folded, "blend": blend, "log": log, "start": start, "accuracy": accuracy, "warnings": messages}
    errors = _error_table(folded, blend, returns[folded.rows])
    return Evaluation(blend.model, values, errors, float(np.isfinite(returns).mean()), details)


def evaluate(
    data: Given | Mapping[str, Given],
    gamma: float,
    *,
    obs: str | Sequence[str] = (),
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    by: str | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Any:
    """Learn the value function of the policy that made a log, and estimate that policy's value. Or compare several.

    Rows that lead into each other form episodes, and each episode is scored by fits that did not see it. Suspect data
    gives a `DataWarning`.

    Args:
        data: A log's file or folder, a DataFrame, or `Transitions` with raw observations. To compare policies, a dict
            with such a log under each one's name.
        gamma: The discount factor γ, from 0 to 1. It may be 1 only if episodes terminate.
        obs: The state's columns, as a list or separated by commas. By default they are found by their names.
        columns: What the log's columns mean, by role, as in `{"reward": "pay", "terminated": "not:alive"}`.
        by: The column that names each row's policy, to compare the policies in one log.
        seed: The seed of the folds, the networks and the random features.
        progress: Whether to print the columns that are used, and progress bars, to standard error.

    Returns:
        An `Evaluation`, with the model, each row's value, and the policy's value with a 95% interval. For several
        policies a `PolicyComparison`, with an `Evaluation` of each and their differences.

    Raises:
        ValueError: If the data or `gamma` cannot be used. The message names the cause.
    """
    if not 0 <= gamma <= 1:
        raise DataError(f"gamma must lie between 0 and 1, not {gamma}")
    logs = read_logs(data, what_is_said(columns or {}, obs), by)
    folds, results = {}, {}
    for each in logs:  # every refusal comes before any learning
        folds[each.label] = _prepared(each, float(gamma), seed, progress)
    for each in logs:
        results[each.label] = _evaluated(each, folds[each.label], progress)
    return PolicyComparison(results) if len(results) > 1 else results[""]
