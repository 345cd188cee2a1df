"""The paper's empirical claims, on its own grid."""

import numpy as np
import pandas as pd

from neural_td.analysis.claims import LOWER, Claim, Untested, above, pooled
from neural_td.analysis.results import ALL_TASKS, Results
from neural_td.analysis.statistics import Interval, pooled_columns


def _widest(results: Results, arm: str) -> pd.DataFrame:
    """An arm's runs at the largest width."""
    return results.table("runs.parquet", experiment="main", arm=arm, width=max(results.study.widths))


def _mean_ratio(results: Results, runs: pd.DataFrame, ratios: pd.Series) -> Interval | Untested:
    """The geometric mean of a ratio per run: over depths for each seed, and then over seeds, policies and tasks.

    The paper speaks of runs in which the projection is active. If it never is, or all runs diverge, nothing is tested.
    """
    logs = runs.assign(log=np.log(ratios.clip(1e-300))).groupby(["policy", "seed", "task"])["log"].mean(skipna=False)
    by_task = logs.unstack("task")
    columns = pooled_columns(list(by_task.to_numpy().T), by_task.index.get_level_values("policy"), "estimate")
    found = Interval(*(columns[key] for key in Interval._fields))
    wanted = {"experiment": "main", "task": ALL_TASKS, "arm": "constant", "baseline": "decaying"}
    reason = results.table("pooled_comparison.csv", **wanted, metric="bellman_error")["no_power"].iloc[0]
    return Untested(reason, found) if "binds" in reason or "diverged" in reason else found


def _nonlinearity(results: Results) -> Interval | Untested:
    """How far the gradient has changed since θ0, relative to its norm there."""
    runs = _widest(results, "constant")
    return _mean_ratio(results, runs, runs["gradient_difference"] / runs["start_gradient"])


def _travel(results: Results) -> Interval | Untested:
    """The constant arm's final distance from θ0, in radii of the decaying ball."""
    if max(results.study.widths) <= results.study.reference_width:
        return Untested("the decaying ball is never the smaller")
    runs = _widest(results, "constant")
    return _mean_ratio(results, runs, runs["distance"] / _widest(results, "decaying")["radius"].iloc[0])


def _constant_wins(how: str, source: str, error: str) -> Claim:
    """The claim that a constant radius ends with a lower Bellman, value or shape error than a decaying one."""
    return Claim(
        f"In short runs, a constant radius {how}",
        source,
        f"final {error} error, constant ÷ decaying, over all cells" + " whose values vary" * (error == "shape"),
        LOWER,
        pooled("main", "constant", f"{error.lower()}_error"),
        control="radii at which the decaying ball is the larger one",
        evidence="pooled",
    )


CLAIMS = {
    "bellman": _constant_wins("beats a decaying one on Bellman error", "§5", "Bellman"),
    "value": _constant_wins("beats a decaying one on true value error", "ours", "value"),
    "shape": _constant_wins("also learns the shape of the values better", "ours", "shape"),
    "travel": Claim(
        "The weights leave the decaying ball",
        "§5",
        "the constant arm's final distance from θ₀ ÷ the decaying radius, at the largest width",
        above(1),
        _travel,
        control="rewards that shrink with the width, so that only narrow networks reach their ball",
        evidence="figure3",
    ),
    "nonlinear": Claim(
        "The networks are nonlinear",
        "§5",
        "the constant arm's final gradient difference ÷ the gradient's typical norm at θ₀, at the largest width",
        above(0.1),
        _nonlinearity,
        control="a ball so small that the network stays linear",
        evidence="figure4",
    ),
}
