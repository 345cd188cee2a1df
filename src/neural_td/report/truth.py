"""Say which kind of true values lies behind a table or an answer, and how large an error those can hide."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from neural_td.core.metrics import METRICS, metric_named
from neural_td.data.tasks.truth import EXACT, LOGGED, NONE, REPEATED, ROLLOUT, SINGLE
from neural_td.report.wording import listed, number

_COLUMNS = ["truth", "truth_error"]
# Against exact values, a smaller error than this is rounding.
ROUNDING = 1e-12
# For each kind: what errors are measured against, and what that can hide.
_WORDS = {
    EXACT: ("exact values", ""),
    ROLLOUT: (
        "one rollout per state, since no randomness showed",
        ". Long rollouts are cut off, which changes a true value by at most {}",
    ),
    REPEATED: ("the mean of several returns per state, less its noise", "; an error below {} cannot be told from 0"),
    SINGLE: ("one noisy return per state", "; that noise, of at most {}, counts in every error"),
    LOGGED: (
        "one logged return per state, as a log has no true values",
        "; its noise, of at most {}, counts in every error",
    ),
    NONE: ("nothing, as no return is known and so there are no true values", ""),
}


def at_least_resolution(errors: Any, metric: str, kinds: Any, truth_errors: Any) -> Any:
    """Raise errors to the least that their true values can tell from 0, so that they have logarithms.

    `kinds` and `truth_errors` are each run's `truth` and `truth_error`.
    """
    definition = metric_named(metric)
    if not definition.compared:
        return errors
    kinds = np.asarray(kinds)
    least = np.where(kinds == EXACT, ROUNDING, 0.0)
    noise_is_subtracted = definition.needs_true_values and metric in METRICS and metric != "offset_error"
    if noise_is_subtracted:
        least = np.where(kinds == REPEATED, truth_errors, least)
    return np.maximum(errors, least ** (definition.reward_power or 1))


def _truth_of(runs: pd.DataFrame, labels: dict[str, Any]) -> tuple[str, float]:
    """Return the kinds of true values, and the largest error, of the runs that have these labels.

    A label that no run has is ignored, except that an experiment without runs of its own takes the first one's.
    """
    for column, value in labels.items():
        matching = runs[runs[column] == value]
        if len(matching):
            runs = matching
        elif column == "experiment":
            runs = runs[runs[column] == runs[column].iloc[0]]
    return " and ".join(sorted(runs["truth"].unique())), runs["truth_error"].max()


def with_truth_kind(table: pd.DataFrame, runs: pd.DataFrame, experiment: str = "") -> pd.DataFrame:
    """Add `truth` and `truth_error` to a table that lacks them: the kinds, and the largest error, of each row's runs.

    Those are the runs that share its experiment, variant and task. `experiment` is for a table without that column.
    """
    if "truth" in table:
        return table
    names = ["experiment", "variant", "task"]
    distinct_runs = runs[[*names, *_COLUMNS]].drop_duplicates()
    labels = pd.DataFrame({"experiment": experiment}, table.index).assign(**table.filter(names))
    truths = {
        key: _truth_of(distinct_runs, dict(zip(labels.columns, key, strict=True)))
        for key in labels.drop_duplicates().itertuples(index=False, name=None)
    }
    rows = [truths[key] for key in labels.itertuples(index=False, name=None)]
    return table.assign(**pd.DataFrame(rows, table.index, _COLUMNS))


def _sentence(kind: str, runs: pd.DataFrame, name: Callable[[str], str]) -> str:
    """Say which tasks were scored against one kind of true values, and how large an error those can hide."""
    against, hides = _WORDS[kind]
    errors = runs.groupby("task", sort=False)["truth_error"].max()
    none_was_cut_off = kind == ROLLOUT and (errors == 0).all()
    if none_was_cut_off or errors.isna().any():
        hides = ""
    else:
        sizes = errors if errors.nunique() > 1 and kind != ROLLOUT else [errors.max()]
        hides = hides.format(listed(number(size, 2) for size in sizes))
    return f"On {listed(map(name, errors.index))}, values are scored against {against}{hides}."


def sentences(runs: pd.DataFrame, name: Callable[[str], str] = str) -> str:
    """Say what these runs were scored against, task by task. `name` gives a task's name for display."""
    return " ".join(_sentence(str(kind), rows, name) for kind, rows in runs.groupby("truth", sort=False))


def caveats(runs: pd.DataFrame, name: Callable[[str], str] = str) -> list[str]:
    """Name the tasks whose true values are noisy or missing. The other kinds of true values cannot change an answer."""
    noisy_tasks = runs["task"][runs["truth"].isin([SINGLE, LOGGED])].unique()
    unscored_tasks = runs["task"][runs["truth"] == NONE].unique()
    lines = []
    if len(noisy_tasks):
        tasks = listed(map(name, noisy_tasks))
        lines.append(f"On {tasks}, each true value is one noisy return, which moves error ratios towards 1.")
    if len(unscored_tasks):
        lines.append(f"On {listed(map(name, unscored_tasks))}, no return is known, so there are no true values.")
    return lines


def warnings(runs: pd.DataFrame) -> list[str]:
    """Return a sentence for each arm that was given off-policy data and never read their ratios."""
    if "ignored_ratios" not in runs:  # an earlier format
        return []
    return [
        f"{arm} never reads rows.ratios, so on the off-policy data of {listed(rows['task'].unique())} it learns the "
        "behaviour policy's values, and is scored on the target's."
        for arm, rows in runs[runs["ignored_ratios"]].groupby("arm", sort=False)
    ]
