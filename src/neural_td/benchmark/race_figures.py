"""The race's figures: the ranking, the learning curves, and the errors at wrong step sizes."""

import math
import textwrap
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from neural_td.benchmark.featured import MOST_CURVES, featured_arms, race_styles
from neural_td.benchmark.paper_names import ENGINE_NAMES, REREADS_MARK, rereading_arms
from neural_td.errors import StudyError
from neural_td.report.figures.axes import log_axis, log_x, plain_ticks
from neural_td.report.figures.conditions import add_race_title
from neural_td.report.figures.drawing import Drawings
from neural_td.report.figures.panels import WrappedPanels, by_task, draw_series, panels_across
from neural_td.report.figures.theme import CONSTANT_LINE, Style, Styles
from neural_td.report.results import ALL_TASKS, OFF_POLICY, ON_POLICY, Results, where

FIGURES = Drawings()
CONSTANT_PREDICTION: Style = CONSTANT_LINE | {"label": "constant prediction"}
ABOUT_ERRORS = "The relative error is a method's error ÷ that of the best constant prediction, the grey line."
_ERROR_LABEL = "relative error"
_REREADS = f"{REREADS_MARK} may reread its rows"
_REREADS_KEY: Style = {"label": _REREADS, "linewidth": 0}
_WHICH_METHODS = "Unless others are chosen, it shows your own methods, the baseline and the best rivals."
_OVERALL_RANKING = {"race_ranking.csv": {"task": ALL_TASKS}}
_TRANSITIONS = "transitions read"
_HIGHEST_ERROR = 10
_LONGEST_TITLE_LINE = 16
# These are in inches, for 8-point text.
_LETTER_WIDTH = 0.058
_LINE_HEIGHT = 0.122
_RANKING_PANEL_WIDTH = 0.74
_RANKING_PANEL_MARGIN = 0.55  # above and below a panel together
_RANKING_HEIGHT = 8.3  # the most that the ranking's panels take together
_CURVE_PANEL_WIDTH = 1.35


def _pools(results: Results, table: pd.DataFrame) -> list[str]:
    """Return the means over tasks that a table has. A single task stands for itself."""
    tasks = list(results.study.long_tasks)
    if len(tasks) == 1:
        return tasks
    return [pool for pool in (ALL_TASKS, ON_POLICY, OFF_POLICY) if pool in set(table["task"])]


def _wrapped(text: str, letters: int) -> str:
    return textwrap.fill(text, letters, break_on_hyphens=False)


def labelled_styles(results: Results, rereading: set[str], share: float = 0.8) -> Styles:
    """Return the race's styles, with labels that mark the `rereading` arms and wrap at a `share` of the width."""
    style = results.study.figures
    letters = max(8, int(share * style.width * 8 / style.font_size / _LETTER_WIDTH))
    styles = race_styles(results)
    for arm, arm_style in styles.items():
        mark = REREADS_MARK if arm in rereading else ""
        arm_style["label"] = _wrapped(arm_style["label"] + mark, letters)
    return styles


def _line_counts(styles: Styles, arms: Sequence[str]) -> pd.Series:
    """Count the lines of each arm's label."""
    return pd.Series({arm: styles[arm]["label"].count("\n") + 1 for arm in arms})


def _ranking_height(styles: Styles, arms: Sequence[str]) -> float:
    """Return the height of a panel of the ranking, in inches for 8-point text."""
    return _RANKING_PANEL_MARGIN + _LINE_HEIGHT * int(_line_counts(styles, arms).sum())


def _ranking_layout(results: Results, table: pd.DataFrame, styles: Styles) -> tuple[list[str], list[str], int]:
    """Choose the ranking's arms, its tasks, and the number of panels in a row.

    By default it has every arm, and every task if that fits on a page. For chosen tasks, it has the arms that fit.
    """
    arms = featured_arms(results, len(table))
    longest_line = max(len(line) for arm in arms for line in styles[arm]["label"].splitlines())
    across = panels_across(results, _RANKING_PANEL_WIDTH, _LETTER_WIDTH * longest_line)

    def fits(arms: list[str], tasks: list[str]) -> bool:
        return math.ceil(len(tasks) / across) * _ranking_height(styles, arms) <= _RANKING_HEIGHT

    if chosen_tasks := results.chosen_tasks(set(table["task"])):
        for count in range(len(arms), MOST_CURVES - 1, -1):
            arms = featured_arms(results, count)
            if fits(arms, chosen_tasks):
                break
        return arms, chosen_tasks, across

    pools = _pools(results, table)
    every_task = list(dict.fromkeys([pools[0], *results.study.long_tasks]))
    if fits(arms, every_task):
        return arms, every_task, across
    return arms, pools if len(pools) <= across else pools[:1], across


def _note_failures(ax: Axes, row: Any) -> None:
    """Write an arm's number of diverged runs beside its point. If it has no point, write why at the panel's edge."""
    style: dict[str, Any] = {"ha": "right", "va": "center", "size": "x-small", "in_layout": False}
    if math.isnan(row.shown):
        reason = f"{row.diverged} diverged" if row.diverged else f"{row.mean:.2g}"
        ax.text(0.98, row.y, reason, transform=ax.get_yaxis_transform(), **style)
    elif row.diverged > 0:
        left_end = row.ci_low if row.ci_low > 0 else row.shown
        left_end = max(left_end, ax.get_xlim()[0])
        ax.annotate(str(row.diverged), (left_end, row.y), (-3, 0), textcoords="offset points", **style)


def _draw_ranking_panel(ax: Axes, rows: pd.DataFrame, styles: Styles) -> None:
    """Draw the final errors on one task, on an axis that fits them."""
    draw_series(ax, rows, "shown", "y", "arm", styles, "across", linewidth=0)
    ax.axvline(1, **CONSTANT_PREDICTION)
    ax.set_xlabel("")

    means = rows["shown"].dropna().clip(lower=1e-4)
    interval_ends = rows.loc[means.index, ["ci_low", "ci_high"]].clip(means.min() / 2, means.max() * 2)
    log_axis(ax, [1, *means, *interval_ends.stack()], "x")
    left, right = ax.get_xlim()
    if left > 0.5:  # no other round number than 1 is on the axis
        ax.set_xticks(sorted({math.ceil(left * 20) / 20, 1}))
    else:
        plain_ticks(ax.xaxis, 3 * right / left + 8)
    for row in rows.itertuples():
        _note_failures(ax, row)


@FIGURES.add(
    "race_ranking.csv",
    "The ranking",
    f"Further left is better. {ABOUT_ERRORS} Points are geometric means, and bars are their 95% intervals. Overlapping "
    "bars are no test, since the methods share their data. A number beside a point counts the runs that diverged. Each "
    "task has its own axis.",
)
def race(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the arms' final errors in the order of their rank, over all tasks and for each."""
    study = results.study
    rereading = rereading_arms(study, table)
    styles = labelled_styles(results, rereading, share=0.45)
    arms, tasks, across = _ranking_layout(results, table, styles)
    line_counts = _line_counts(styles, arms)
    places = line_counts.cumsum() - line_counts / 2

    table = where(table, arm=arms, task=tasks)
    table = table.assign(y=table["arm"].map(places), shown=table["mean"].where(table["mean"] <= _HIGHEST_ERROR))
    height = _ranking_height(styles, arms)
    panels = by_task(results, tasks)
    if len(tasks) > 1:  # the panels are narrow
        panels = [(_wrapped(title, _LONGEST_TITLE_LINE), facet) for title, facet in panels]
    grid = WrappedPanels(results, table, panels, "", across, height)
    for ax, rows, _ in grid.panels:
        _draw_ranking_panel(ax, rows, styles)
        ax.set(yticks=[], ylim=(line_counts.sum(), 0))
        ax.hlines(places, 0, 1, transform=ax.get_yaxis_transform(), color="0.92", linewidth=0.6, zorder=0)
        if ax.get_subplotspec().is_first_col():
            ax.set_yticks(places, [styles[arm]["label"] for arm in arms], linespacing=1)
            ax.grid(False, axis="y")
            for arm, label in zip(arms, ax.get_yticklabels(), strict=True):
                label.set_fontweight("bold" if arm in study.race.entrants else "normal")

    remarks = []
    if rereading & set(arms):
        remarks.append(_REREADS)
    if (table["shown"].notna() & (table["diverged"] > 0)).any():
        remarks.append("a number counts diverged runs")
    if len(arms) < len(study.all_arms) and not study.figures.arms:
        remarks.append(f"{len(arms)} of {len(study.all_arms)} methods are shown")
    x_label = f"final error ÷ that of the constant prediction\n{'; '.join(remarks)}"
    grid.figure.supxlabel(x_label.strip(), fontsize="medium")
    add_race_title(grid.figure, study)
    return grid.figure


def _curve_grid(
    results: Results, table: pd.DataFrame, panels: list[tuple[str, dict[str, Any]]], y_label: str, together: int = 1
) -> WrappedPanels:
    """Make the panels of a figure of curves. A single row of them is higher."""
    across = panels_across(results, _CURVE_PANEL_WIDTH)
    height = 2.0 if len(panels) <= across else 1.75
    return WrappedPanels(results, table, panels, y_label, across, height, together)


def _draw_methods(grid: WrappedPanels, results: Results, x: str, y: str, styles: Styles, **options: Any) -> None:
    """Draw the featured arms in each panel, with entrants and then the better ones on top. The legend is by rank."""
    arms = featured_arms(results, MOST_CURVES)
    from_below = sorted(arms, key=lambda arm: (arm in results.study.race.entrants, -arms.index(arm)))
    grid.draw(x, y, "arm", {arm: styles[arm] for arm in from_below}, **options)
    grid.keys = {arm: grid.keys[arm] for arm in arms if arm in grid.keys}


def _finish(grid: WrappedPanels, results: Results, x_labels: list[str], rereading: set[str]) -> Figure:
    """Add the title, the labels of the x axes, and the legend."""
    add_race_title(grid.figure, results.study)
    keys = [CONSTANT_PREDICTION, _REREADS_KEY] if rereading & set(grid.keys) else [CONSTANT_PREDICTION]
    return grid.finish(x_labels, *keys)


def _against_time(table: pd.DataFrame) -> pd.DataFrame:
    """Return the checkpoints that have a measured CPU time `x`, with an `axis` for each engine and machine.

    An earlier release named no engines, and did not measure times at the checkpoints. Its table has no such rows.
    """
    table = table.reindex(columns=table.columns.union(["engine", "published_seconds"]))
    table = table[(table["step"] > 0) & table["engine"].isin(list(ENGINE_NAMES))]
    machines = {"seconds": ""}
    if table["published_seconds"].notna().any():  # an entry, whose rivals ran elsewhere
        machines = {"seconds": "\non the entrant's machine", "published_seconds": "\non the race's machine"}
    parts = []
    for column, machine in machines.items():
        timed = table[table[column] > 0].sort_values("engine", kind="stable")
        axes = [f"CPU seconds, {ENGINE_NAMES[engine]}{machine}" for engine in timed["engine"]]
        parts.append(timed.assign(axis=axes, x=timed[column]))
    return pd.concat(parts)


def _time_axes(results: Results, against_time: pd.DataFrame) -> list[str]:
    """Return the axes of CPU time to draw. If the user chose methods and no x axis, only one that has them all."""
    style = results.study.figures
    arm_counts = against_time.groupby("axis", sort=False)["arm"].nunique()
    if style.arms and not style.x_axis:
        arm_counts = arm_counts[arm_counts == len(set(style.arms))]
    return arm_counts.index.tolist()


def _curve_panels(results: Results, table: pd.DataFrame, time_axes: list[str]) -> tuple[list[tuple[str, str]], int]:
    """Choose the task and the x axis of each panel. Also return how many panels in a row belong together."""
    chosen_tasks = results.chosen_tasks(set(table["task"]))
    tasks = chosen_tasks or _pools(results, table)
    asked = results.study.figures.x_axis
    if not asked:
        timed_tasks = [] if len(chosen_tasks) > 1 else tasks[:1]
        return [*product(tasks, [_TRANSITIONS]), *product(timed_tasks, time_axes)], 1

    axes = [_TRANSITIONS] if "transitions" in asked else []
    if "time" in asked:
        axes += time_axes
    if not axes:
        raise StudyError(
            "figures.x_axis: none of these methods has CPU times at its checkpoints. Only methods that ran together on "
            "one kind of CPU have such times, and no study of an earlier release does. Draw against transitions."
        )
    return list(product(tasks, axes)), len(axes)


def _short_count(count: float, _position: int) -> str:
    return f"{count / 1000:g}k" if count >= 10_000 else f"{count:,.0f}"


@FIGURES.add(
    "race_curves.csv",
    "Learning curves",
    f"{ABOUT_ERRORS} Lines are geometric means, and bands are their 95% intervals. {_WHICH_METHODS} Each method is "
    "tuned for the whole run and its step size falls to 0, so an early point is worse than a shorter run would be. CPU "
    "time is the median time measured at each checkpoint, without tuning. Times can be compared only within one "
    "engine on one machine, so each has its own panel. A method that ran on a GPU has no time.",
    _OVERALL_RANKING,
)
def race_curves(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's error against the transitions that it has read, and against its CPU time."""
    arms = featured_arms(results, MOST_CURVES)
    table = where(table, arm=arms).replace(np.inf, np.nan)
    rereading = rereading_arms(results.study, table)
    against_time = _against_time(table)
    places, together = _curve_panels(results, table, _time_axes(results, against_time))

    curves = pd.concat([table.assign(axis=_TRANSITIONS, x=table["step"]), against_time])
    panels = [(results.name(task), {"task": task, "axis": axis}) for task, axis in places]
    grid = _curve_grid(results, curves, panels, _ERROR_LABEL, together)
    _draw_methods(grid, results, "x", "mean", labelled_styles(results, rereading), interval="marked band")
    for ax, rows, facet in grid.panels:
        ax.axhline(1, **CONSTANT_PREDICTION)
        of_task = where(table, task=facet["task"])  # its panels share their range
        means = of_task["mean"].clip(upper=3)
        log_axis(ax, [1, *means, *of_task["ci_low"].clip(means / 1.3, means)])
        if facet["axis"] == _TRANSITIONS:
            last_step = table["step"].max()
            ax.set_xlim(-0.04 * last_step, 1.04 * last_step)
            ax.set_xticks([0, last_step // 2, last_step])
            ax.xaxis.set_major_formatter(FuncFormatter(_short_count))
        else:
            log_axis(ax, rows["x"], "x")
    return _finish(grid, results, [axis for _, axis in places], rereading)


@FIGURES.add(
    "race_steps.csv",
    "With a wrong step size",
    "Each pair of panels has the median final error, and the share of runs that diverged. "
    f"{ABOUT_ERRORS} There is no point where half of the runs diverged, or above {_HIGHEST_ERROR}. {_WHICH_METHODS}",
    _OVERALL_RANKING,
)
def race_steps(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's median error, and its share of diverged runs, against its step size."""
    arms = featured_arms(results, MOST_CURVES)
    tasks = results.chosen_tasks(set(table["task"])) or _pools(results, table)[-2:]
    factors = table["factor"].unique()
    table = where(table, arm=arms, task=tasks)

    medians = table["median"].where(table["median"] <= _HIGHEST_ERROR)
    quantities = {_ERROR_LABEL: medians, "runs that diverged": table["diverged"] / table["runs"]}
    stacked = pd.concat(table.assign(quantity=label, y=values) for label, values in quantities.items())
    panels = [(results.name(task), {"task": task, "quantity": label}) for task, label in product(tasks, quantities)]
    grid = _curve_grid(results, stacked, panels, "", together=2)
    spread = 1.6 ** (1 / max(len(arms), MOST_CURVES))  # or the methods that never diverge would hide each other
    _draw_methods(grid, results, "factor", "y", labelled_styles(results, set()), interval="", spread=spread)
    for ax, rows, facet in grid.panels:
        log_x(ax, factors)
        ax.set_xlim(factors.min() / 1.6, factors.max() * 1.6)
        ax.set_xticklabels([f"1/{1 / factor:g}" if factor < 1 else f"{factor:g}" for factor in factors])
        ax.set_ylabel(facet["quantity"])
        if facet["quantity"] == _ERROR_LABEL:
            ax.axhline(1, **CONSTANT_PREDICTION)
            log_axis(ax, [1, *rows["y"]])
        else:
            ax.set_ylim(-0.05, 1.05)
            ax.yaxis.set_major_formatter("{x:.0%}")
    return _finish(grid, results, ["step size ÷ tuned"] * len(panels), set())
