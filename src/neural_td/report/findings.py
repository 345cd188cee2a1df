"""What the main experiment's tables say, for the templates to put into sentences."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from neural_td.results import Results, where
from neural_td.tables.comparison import ALL_TASKS

ERRORS = ("bellman_error", "value_error")
HEAD_TO_HEAD = {"experiment": "main", "arm": "constant", "baseline": "decaying"}


@dataclass(frozen=True)
class Contest:
    """Constant against decaying on one metric."""

    pooled: Any
    cells: pd.DataFrame  # without the controls

    def having(self, outcome: str) -> pd.DataFrame:
        return where(self.cells, outcome=outcome)


def contest(results: Results, metric: str) -> Contest:
    pooled = results.table("pooled_comparison.csv", **HEAD_TO_HEAD, task=ALL_TASKS, metric=metric)
    cells = results.table("comparison.csv", **HEAD_TO_HEAD, metric=metric, control=False)
    return Contest(pooled.iloc[0], cells)


def headline(results: Results) -> str:
    contests = [contest(results, metric) for metric in ERRORS]
    overall = {each.pooled.outcome for each in contests}
    if overall == {"control"}:
        return "This study cannot say: the two arms have the same radius at every width."
    if all((each.cells["ratio"] == 1).all() for each in contests):
        return "No: the two arms give identical results."
    if overall == {"lower"}:
        everywhere = all(len(each.having("lower")) == len(each.cells) for each in contests)
        return "Yes, on both errors, " + ("in every cell." if everywhere else "but not in every cell.")
    if overall == {"higher"}:
        return "No: the decaying radius does better on both errors."
    if overall == {"undecided"}:
        return "Not measurably: neither arm is clearly better on either error."
    said = {"lower": "yes", "higher": "no", "undecided": "undecided"}
    bellman, value = (said[each.pooled.outcome] for each in contests)
    return f"It depends on the error: {bellman} on Bellman error, {value} on true value error."


def opposed(results: Results) -> pd.DataFrame:
    """The cells where the two errors clearly rank the arms in opposite ways."""
    bellman, value = (contest(results, metric).cells.reset_index(drop=True) for metric in ERRORS)
    decided = (bellman["outcome"] != "undecided") & (value["outcome"] != "undecided")
    return bellman[decided & (bellman["outcome"] != value["outcome"])]


def final(results: Results, metric: str, **wanted: Any) -> pd.DataFrame:
    return results.table("final_summary.parquet", experiment="main", metric=metric, **wanted)


def flat_tasks(results: Results) -> list[str]:
    """Tasks whose true value is a constant, to a thousandth of the error that training starts with."""
    start = results.table("curve_summary.parquet", metric="value_error", step=0).groupby("task")["mean"].min()
    spread = final(results, "value_error").groupby("task", sort=False)["best_constant"].first()
    return [task for task, value in spread.items() if value < start[task] / 1000]
