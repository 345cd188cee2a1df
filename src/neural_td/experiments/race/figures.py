"""The figures of the race: which method ends lowest, how fast, and how each takes a wrong step size."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neural_td.analysis.axes import log_axis, plain_ticks
from neural_td.analysis.conditions import conditions
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, WrappedPanels, by_task, draw_series, panels_across
from neural_td.analysis.results import ALL_TASKS, OFF_POLICY, ON_POLICY, Results, arm_name, where
from neural_td.analysis.theme import FLAT_LINE, arm_styles
from neural_td.experiments.race.featured import featured

_SHARE = "error ÷ flat prediction's"
_FEATURED = "Unless others are chosen, it shows your own arms, the baseline and the best rivals."
_RANKING = {"race_ranking.csv": {"task": ALL_TASKS}}
_MOST_CURVES = 6
# In inches: the most that the ranking's panels take together, and the height of an arm's line at 8 points.
_TALLEST, _LINE = 7.4, 0.122
FIGURES = Drawings()


def _tasks(results: Results, table: pd.DataFrame, usual: list[str]) -> list[str]:
    """The tasks or pools that the user chose, or else the `usual` ones. A single task needs no pool."""
    tasks = list(results.study.long_tasks)
    return results.chosen_tasks(set(table["task"])) or (usual if tasks[1:] else tasks)


def _pools(results: Results, table: pd.DataFrame) -> list[str]:
    return _tasks(results, table, [ON_POLICY, OFF_POLICY] if ON_POLICY in set(table["task"]) else [ALL_TASKS])


def _label_row(ax: Axes, row: Any) -> None:
    """Write an arm's number of diverged runs beside its point. With no point, write why at the panel's edge."""
    if math.isnan(row.shown):
        text = f"{row.diverged} diverged" if row.diverged else f"{row.mean:.2g}"
        ax.text(0.98, row.y, text, transform=ax.get_yaxis_transform(), ha="right", va="center", size="x-small")
    else:
        left_end = row.ci_low if row.ci_low > 0 else row.shown
        place = left_end, row.y
        ax.annotate(
            str(row.diverged), place, (-3, 0), textcoords="offset points", ha="right", va="center", size="x-small"
        )


def _add_title(grid: Panels, results: Results, arms: list[str]) -> None:
    count = len(results.study.all_arms)
    some = f". {len(arms)} of its {count} arms" * (len(arms) < count)
    grid.figure.suptitle(conditions(results.study, as_race=True, arms=arms) + some, fontsize="small")


@FIGURES.add(
    "race_ranking.csv",
    "The ranking",
    "Further left is better, and at the grey line an arm has learned no more than one number for all states. "
    "Points are geometric means, and bars their 95% intervals. Overlapping bars are no test, since the arms share "
    "their data. A number beside a point counts the runs that diverged.",
)
def race(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the arms' final errors in the order of their rank, over all tasks and for each."""
    study, styles, line = results.study, arm_styles(results.study), _LINE * results.study.figures.font_size / 8
    tasks = _tasks(results, table, [ALL_TASKS, *study.long_tasks])
    across = panels_across(results, 0.9, 0.058 * max(len(arm_name(arm)) for arm in featured(results, len(table))))
    order = featured(results, int((_TALLEST / math.ceil(len(tasks) / across) - 0.5) / line))
    table = where(table, arm=order)
    table = table.assign(y=table["arm"].map(order.index), shown=table["mean"].where(table["mean"] <= 10))
    grid = WrappedPanels(results, table, by_task(results, tasks), "", across, 0.5 + line * len(order), sharey=True)
    for ax, rows, _ in grid.panels:
        draw_series(ax, rows, "shown", "y", "arm", styles, "across", linewidth=0)
        for row in rows[rows["shown"].isna() | (rows["diverged"] > 0)].itertuples():
            _label_row(ax, row)
        ax.axvline(1, **FLAT_LINE)
        means = rows["shown"].dropna().clip(lower=1e-4)
        ends = rows.loc[means.index, ["ci_low", "ci_high"]].clip(means.min() / 2, means.max() * 2)
        log_axis(ax, [1, *means, *ends.stack()], "x")
        plain_ticks(ax.xaxis, 3 * ax.get_xlim()[1] / ax.get_xlim()[0] + 8)
        ax.set(xlabel="", yticks=range(len(order)), ylim=(len(order) - 0.5, -0.5))
        ax.set_yticklabels(map(arm_name, order))
        for arm, label in zip(order, ax.get_yticklabels(), strict=False):
            label.set_fontweight("bold" if arm in study.race.entrants else "normal")
    _add_title(grid, results, order)
    has_counts = (table["shown"].notna() & (table["diverged"] > 0) & table["task"].isin(tasks)).any()
    counts = "\n(a number counts diverged runs)" if has_counts else ""
    grid.figure.supxlabel(f"final {_SHARE}{counts}", fontsize="medium")
    return grid.figure


@FIGURES.add(
    "race_curves.csv",
    "Learning curves",
    f"Geometric means over tasks and policies, with 95% intervals. {_FEATURED} Each curve "
    "is tuned for its last point, and a step size that falls to 0 makes the earlier points worse than a shorter run "
    "would be. A panel against CPU time is added only if one machine ran all these arms. That time includes measuring, "
    "and leaves out tuning.",
    _RANKING,
)
def race_curves(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's error against the samples and the CPU time that it has used."""
    arms, tasks = featured(results, _MOST_CURVES), _pools(results, table)
    table = where(table, arm=arms).replace(np.inf, np.nan)
    panels = [(title, wanted | {"axis": "samples"}) for title, wanted in by_task(results, tasks)]
    timed = where(table, task=ALL_TASKS if tasks[1:] else tasks[0]).query("step > 0")
    if timed["seconds"].notna().all() and not results.chosen_tasks(tasks)[1:]:
        panels.append((results.name(timed["task"].iloc[0]), {"axis": "CPU seconds"}))
    table = pd.concat(
        [where(table, task=tasks).assign(axis="samples"), timed.assign(axis="CPU seconds", step=timed["seconds"])]
    )
    grid = WrappedPanels(results, table, panels, _SHARE, panels_across(results, 1.6), 2.4, sharey=True)
    grid.draw("step", "mean", "arm", arm_styles(results.study), "band")
    for ax, rows, wanted in grid.panels:
        ax.axhline(1, **FLAT_LINE)
        log_axis(ax, grid.data["mean"].clip(upper=3))
        if wanted["axis"] == "samples":
            ax.set_xlim(0, rows["step"].max())
            ax.xaxis.set_major_locator(MaxNLocator(2, steps=[1, 1.5, 2, 2.5, 5, 10]))
            ax.xaxis.set_major_formatter("{x:,.0f}")
        else:
            ax.set_xscale("log")
            plain_ticks(ax.xaxis, 200)
    _add_title(grid, results, arms)
    return grid.finish([wanted["axis"] for _, wanted in panels], FLAT_LINE)


@FIGURES.add(
    "race_steps.csv",
    "With a wrong step size",
    "Above: the median final error over tasks and policies, with no point where half the runs diverged, and none "
    f"drawn above 10. Below: the share that diverged. {_FEATURED}",
    _RANKING,
)
def race_steps(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's median error and share of diverged runs against its step size."""
    arms, tasks, factors = featured(results, _MOST_CURVES), _pools(results, table), table["factor"].unique()
    table = where(table, arm=arms, task=tasks).replace(np.inf, np.nan)
    views = {_SHARE: table["median"], "runs that diverge": table["diverged"] / table["runs"]}
    both = pd.concat(table.assign(view=view, y=values) for view, values in views.items())
    rows = [(view, {"view": view}) for view in views]
    grid = Panels(results, both, by_task(results, tasks), rows, 1, sharex=True, sharey="row")
    grid.figure.set_figheight(4.4)
    grid.draw("factor", "y", "arm", arm_styles(results.study))
    grid.log_axes(factors)
    for errors, losses in grid.axes.T:
        errors.axhline(1, **FLAT_LINE)
        log_axis(errors, table["median"].clip(upper=10))
        losses.set_ylim(-0.05, 1.05)
        losses.yaxis.set_major_formatter("{x:.0%}")
        losses.set_xticklabels([f"1/{1 / each:g}" if each < 1 else f"{each:g}" for each in factors])
    _add_title(grid, results, arms)
    return grid.finish("step size ÷ the tuned one", FLAT_LINE)
