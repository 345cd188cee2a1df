"""The figures of the race: which method ends lowest, how fast, and how each takes a wrong step size."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis, plain_ticks
from neural_td.analysis.conditions import conditions
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, by_task, draw_series, facets
from neural_td.analysis.results import ALL_TASKS, Results, where
from neural_td.analysis.theme import FLAT_LINE, arm_groups, arm_styles

_SHARE = "error ÷ flat prediction's"
_OVER_ALL = "Geometric means over tasks and policies, with 95% intervals."
FIGURES = Drawings()


@FIGURES.add(
    "race_ranking.csv",
    "The ranking",
    "Further left is better, and at the grey line an arm has learned no more than one number for all states. "
    "Points are geometric means, and bars their 95% intervals. Overlapping bars are no test, since the arms share "
    "their data.",
)
def race(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the arms' final errors in the order of their rank, over all tasks and for each."""
    study, styles = results.study, arm_styles(results.study)
    order = where(table, task=ALL_TASKS)["arm"].tolist()
    table = table.assign(y=table["arm"].map(order.index), mean=table["mean"].mask(table["diverged"] > 0))
    grid = Panels(
        results, table, by_task(results, [ALL_TASKS, *study.long_tasks]), "", 0.1 + 0.1 * len(order), sharey=True
    )
    for ax, rows, _ in grid.panels:
        draw_series(ax, rows, "mean", "y", "arm", styles, "across", linewidth=0)
        for y, count in rows.loc[rows["diverged"] > 0, ["y", "diverged"]].to_numpy():
            ax.text(
                0.98, y, f"{count} diverged", transform=ax.get_yaxis_transform(), ha="right", va="center", size="small"
            )
        ax.axvline(1, **FLAT_LINE)
        means = rows["mean"].dropna().clip(1e-4, 1e4)
        ends = rows.loc[means.index, ["ci_low", "ci_high"]].clip(means.min() / 5, means.max() * 5)
        log_axis(ax, [1, *means, *ends.stack()], "x")
        plain_ticks(ax.xaxis, 3 * ax.get_xlim()[1] / ax.get_xlim()[0] + 8)
    grid.set(yticks=range(len(order)), ylim=(len(order) - 0.5, -0.5))
    grid.axes[0, 0].set_yticklabels([styles[arm]["label"] for arm in order])
    grid.figure.suptitle(conditions(study, as_race=True), fontsize="small", wrap=True)
    grid.figure.supxlabel(f"final {_SHARE}", fontsize="medium")
    return grid.finish("")


def _two_views(results: Results, left: pd.DataFrame, right: pd.DataFrame, **sharing: Any) -> Panels:
    """Two tables side by side, with a row for each group of arms."""
    table = pd.concat([left.assign(side="left"), right.assign(side="right")])
    rows = [(_SHARE, {"arm": arms}) for arms in arm_groups(results.study)]
    grid = Panels(results, table, facets("side", {"left": "", "right": ""}), rows, 0.55, **sharing)
    grid.figure.suptitle(conditions(results.study, as_race=True), fontsize="small", wrap=True)
    return grid


@FIGURES.add(
    "race_curves.csv",
    "Error against samples and against CPU time",
    f"{_OVER_ALL} A curve ends where a run diverges. Each is tuned for its last point, and a step size that "
    "falls to 0 makes the earlier points worse than a shorter run would be. Times include measuring, and leave "
    "out tuning.",
    task=ALL_TASKS,
)
def race_curves(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's error against the samples and the CPU time that it has used."""
    table = table.replace(np.inf, np.nan)
    timed = table.assign(step=table["seconds"])[table["step"] > 0]
    grid = _two_views(results, table, timed, sharex="col", sharey=True)
    grid.draw("step", "mean", "arm", arm_styles(results.study), "band")
    for ax in grid.axes.flat:
        ax.axhline(1, **FLAT_LINE)
    by_samples, by_time = grid.axes[-1]
    log_axis(by_samples, table["mean"].clip(upper=10))
    by_samples.set_xlim(0, table["step"].max())
    by_time.set_xscale("log")
    plain_ticks(by_time.xaxis, 20)
    grid.row_legends("arm")
    return grid.finish(["samples", "CPU seconds"], FLAT_LINE)


@FIGURES.add(
    "race_steps.csv",
    "With a wrong step size",
    "Left: the median final error over tasks and policies, with no point where half the runs diverged, and none "
    "drawn above 10. Right: the share that diverged.",
    task=ALL_TASKS,
)
def race_steps(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's median error and share of diverged runs against its step size."""
    table = table.replace(np.inf, np.nan)
    shares, factors = table.assign(y=table["diverged"] / table["runs"]), table["factor"].unique()
    grid = _two_views(results, table.assign(y=table["median"]), shares, sharex=True)
    grid.draw("factor", "y", "arm", arm_styles(results.study))
    grid.log_axes(factors)
    grid.axes[-1, 0].set_xticklabels([f"1/{1 / each:g}" if each < 1 else f"{each:g}" for each in factors])
    for errors, losses in grid.axes:
        errors.axhline(1, **FLAT_LINE)
        log_axis(errors, table["median"].clip(upper=10))
        losses.set(ylabel="runs that diverge", ylim=(-0.05, 1.05))
        losses.yaxis.set_major_formatter("{x:.0%}")
    grid.row_legends("arm")
    return grid.finish("step size ÷ the tuned one", FLAT_LINE)
