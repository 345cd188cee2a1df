"""What the tables say of constant against decaying, for the report to put into sentences."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from neural_td.analysis.results import ALL_TASKS, ERRORS, Results, where
from neural_td.config import StudyConfig
from neural_td.methods import method_named

HEAD_TO_HEAD = {"arm": "constant", "baseline": "decaying", "variant": ""}


@dataclass(frozen=True)
class Contest:
    """Constant against decaying on one metric."""

    pooled: Any
    cells: pd.DataFrame  # without the controls

    def having(self, *outcomes: str) -> pd.DataFrame:
        return where(self.cells, outcome=outcomes)


def contest(results: Results, metric: str, experiment: str = "main") -> Contest:
    wanted = HEAD_TO_HEAD | {"experiment": experiment, "metric": metric}
    pooled = results.table("pooled_comparison.csv", **wanted, task=ALL_TASKS)
    cells = results.table("comparison.csv", **wanted, control=False)
    return Contest(pooled.iloc[0], cells[cells["outcome"] != "unmeasured"])


def opposed(results: Results) -> pd.DataFrame:
    """The cells where the two errors clearly rank the arms in opposite ways."""
    bellman, value = (contest(results, metric).cells for metric in ERRORS)
    both = bellman.merge(value, on=["task", "depth", "width"])
    return both[(both["outcome_x"] + both["outcome_y"]).isin(["lowerhigher", "higherlower"])]


def final(results: Results, metric: str, **wanted: Any) -> pd.DataFrame:
    return results.table("final_summary.parquet", experiment="main", metric=metric, **wanted)


def units(results: Results) -> str:
    """What the intervals on the tasks are over."""
    leading = results.table("final_summary.parquet", experiment=results.study.chapters[0])
    return "policies" if leading["policies"].max() > 1 else "seeds"


def described(study: StudyConfig, name: str) -> str:
    arm = study.all_arms[name]
    if not (method := method_named(arm.method)).takes_ball:
        return method.description
    balls = {"ball": "a ball", "layer_ball": "a ball per layer", "neuron_ball": "a ball per neuron", "none": "no ball"}
    ball = f"{method.description} in {balls[arm.projection]}"
    return f"{ball} that shrinks with width" if arm.exponent > 0 else ball


def exponent_reading(p: Any) -> str:
    if p.ci_high <= 0:
        return "Over these widths, wider networks need no less room."
    if p.ci_low > 0 and p.ci_high >= 0.5:
        return "Wider networks need less room, and the interval reaches the ½ that would justify the decay."
    if p.ci_low > 0:
        return "Wider networks need less room, but the decay is steeper than that."
    return "This study cannot tell whether wider networks need less room."


def lost_variations(results: Results, metric: str) -> pd.DataFrame:
    """The variations under which, over all tasks, the constant arm is not clearly better by a twentieth."""
    rows = results.table("pooled_comparison.csv", experiment="sensitivity", task=ALL_TASKS, metric=metric)
    rows = rows[rows["cells"] > 0]
    return rows[(rows["outcome"] != "lower") | (rows["ratio"] > 0.95)]
