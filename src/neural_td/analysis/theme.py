"""One look for every figure."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from neural_td.analysis.results import Results
from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS

# Seaborn's colours for the colour-blind. Importing it would take longer than drawing a figure.
BLUE, AMBER, GREEN, RED, PURPLE = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"
BROWN, PINK, GREY, YELLOW, SKY = "#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"
LOOK: dict[Any, Any] = {
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color", "text.color"], "0.15"),
    **dict.fromkeys(["axes.axisbelow", "axes.grid", "patch.force_edgecolor"], True),
    **dict.fromkeys(["xtick.bottom", "ytick.left"], False),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 4.8),
    "axes.edgecolor": "0.8",
    "axes.linewidth": 0.7,
    "axes.titley": 1.0,  # or every drawing searches for the title's place
    "grid.color": "0.92",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.linewidth": 0.8,
}
REFERENCE_LINE: dict[str, Any] = {"color": "0.35", "linewidth": 0.8, "linestyle": (0, (5, 1.5)), "zorder": 1}
UPDATE_STYLES = {"iid": ("i.i.d.", "black"), "markov": ("Markov", PURPLE), "mean_path": ("mean path", SKY)}
SCALING_COLOURS = {"ntk": "black", "literal": AMBER}
FLAT_LINE: dict[str, Any] = {"color": "0.6", "linewidth": 2.2, "alpha": 0.6, "zorder": 1}
TRUE_LINE: dict[str, Any] = {"color": "0.72", "linewidth": 3.5, "solid_capstyle": "butt"}
FLAT_KEY = {"best flat prediction": FLAT_LINE}
_ARM_NAMES = {"constant": "constant radius", "decaying": "decaying radius", "unprojected": "no projection"}
_ARM_DASHES = ["-", (0, (3.5, 1.3)), (0, (1, 1.1)), (0, (4, 1, 1, 1))]
# The infinite width stands this many times beyond the largest finite one.
_BEYOND = 2.6


def arm_styles(study: StudyConfig) -> dict[str, dict[str, Any]]:
    """An arm looks the same in every figure, and differs from the others without colour too."""
    colours, arms = cycle([BLUE, RED, GREEN, PURPLE, AMBER, SKY, BROWN, "black", PINK]), PAPER_ARMS | study.own_arms
    return {
        arm: {"color": colour, "linestyle": dash, "marker": marker}
        for arm, colour, dash, marker in zip(arms, colours, cycle(_ARM_DASHES), cycle("osDv^<>PXhp*"))
    }


def arm_colours(study: StudyConfig) -> dict[str, Any]:
    return {arm: style["color"] for arm, style in arm_styles(study).items()}


def arm_keys(study: StudyConfig, arms: Iterable[str], **changes: Any) -> dict[str, dict[str, Any]]:
    """A legend's entries for some arms."""
    return {arm_name(arm): arm_styles(study)[arm] | changes for arm in arms}


def arm_groups(study: StudyConfig, arms: Iterable[str] = ()) -> list[list[str]]:
    """At most four arms share a panel, and the baseline is in each. The arms are the study's, unless given."""
    others = [arm for arm in arms or study.all_arms if arm != study.baseline]
    return [[study.baseline, *group] for group in in_groups(others, 3)] if others else [[study.baseline]]


def arm_name(arm: str) -> str:
    return _ARM_NAMES.get(arm, arm)


def in_groups(items: Sequence[Any], most: int) -> list[list[Any]]:
    """As few groups as hold the items, and of about equal size."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def series_style(rank: int) -> dict[str, Any]:
    """For curves that are not arms, of which a panel has at most four."""
    colours = ["black", PURPLE, SKY, AMBER]
    return {"color": colours[rank % 4], "linestyle": _ARM_DASHES[rank % 4], "marker": "osDv"[rank % 4]}


def panels(results: Results, rows: int, columns: int, aspect: float = 0.72, **sharing: Any) -> tuple[Figure, Any]:
    """A grid of axes. Past four columns the figure grows wider, so that panels stay readable."""
    width = results.study.figures.width * max(1, columns / 4)
    figure = Figure(figsize=(width, width / max(columns, 2.5) * aspect * rows + 0.6), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def band(ax: Axes, rows: pd.DataFrame, x: str, color: Any, **style: Any) -> None:
    """The `mean` column as a line, inside its interval."""
    style["marker"] = ""
    ax.plot(rows[x], rows["mean"], color=color, **style)
    ax.fill_between(rows[x], rows["ci_low"], rows["ci_high"], color=color, alpha=0.15, linewidth=0)


def bars(ax: Axes, rows: pd.DataFrame, x: str, color: Any, y: str = "mean", **style: Any) -> None:
    """A column as joined points, with its interval as bars."""
    ax.plot(rows[x], rows[y], color=color, **{"marker": "o", **style})
    ax.vlines(rows[x], rows["ci_low"], rows["ci_high"], color=color, linewidth=0.8)


def against_width(
    ax: Axes, rows: pd.DataFrame, widths: Sequence[int], y: str = "mean", aside: int = 0, **style: Any
) -> None:
    """`bars` over the finite widths, with the infinite one apart at the right. `width_axis` labels that axis.

    `aside` moves the points a little to the right or left, so that the bars of several curves do not hide each other.
    """
    finite = np.isfinite(rows["width"].astype(float))
    rows = rows.assign(width=rows["width"].where(finite, _BEYOND * max(widths)) * 1.06**aside)
    bars(ax, rows[finite], "width", y=y, **style)
    bars(ax, rows[~finite], "width", y=y, **style)


def width_axis(ax: Axes, widths: Sequence[int], infinite: bool, label: str = "width m") -> None:
    log_x(ax, widths, label)
    if len(widths) == 1 and not infinite:  # or the points that were moved aside would fill the panel
        ax.set_xlim(widths[0] / 1.5, widths[0] * 1.5)
    if infinite:
        ax.set_xticks([*widths, _BEYOND * max(widths)], [*(f"{width:,}" for width in widths), "∞"])
        ax.axvline(_BEYOND**0.55 * max(widths), color="0.8", linewidth=0.7)


def log_y(ax: Axes, values: pd.Series) -> None:
    """A logarithmic axis that spans `values`, however far intervals reach, labelled with plain numbers."""
    shown = values[values > 0]
    if shown.empty:
        return
    margin = min(1.3, max(1.03, (shown.max() / shown.min()) ** 0.12))
    ax.set_ylim(shown.min() / margin, shown.max() * margin)
    ax.set_yscale("log")
    plain_ticks(ax.yaxis, shown.max() / shown.min())


def plain_ticks(axis: Any, span: float) -> None:
    """Label a logarithmic axis, whose ends differ by the factor `span`, with plain numbers."""
    steps = (1,) if span > 150 else (1, 2, 5) if span > 8 else (1, 2, 3, 5, 7) if span > 3.5 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=8) if span > 1.8 else ticker.MaxNLocator(4))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def log_x(ax: Axes, ticks: Sequence[float], label: str) -> None:
    ax.set_xscale("log")
    ax.set_xticks(list(ticks), [f"{tick:,.6g}" for tick in ticks])
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.set_xlabel(label)


def note(ax: Axes, text: str) -> None:
    if text:
        backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        ax.text(0.03, 0.04, text, transform=ax.transAxes, fontsize="small", bbox=backing)


def error_axis(ax: Axes, means: pd.Series, final: pd.DataFrame) -> list[str]:
    """Scale an error axis and draw the best flat prediction on it. Return what could not be drawn."""
    constant = final["best_constant"].iloc[0]
    if math.isnan(constant):
        return ["no true values in this log"]
    if constant < means.min() / 30:
        log_y(ax, means)
        low, high = ax.get_ylim()
        if low > 0:
            ax.set_ylim(bottom=low * (low / high) ** 0.15)  # room for the note
        return [f"flat prediction: {constant:.1g}" if constant > 1e-6 else "flat prediction: 0"]
    ax.axhline(constant, **FLAT_LINE)
    log_y(ax, pd.concat([means, pd.Series([constant])]))
    return []


def legend(figure: Figure, styles: dict[str, dict[str, Any]], columns: int = 4) -> None:
    handles = [Line2D([], [], label=label, **style) for label, style in styles.items()]
    for count in range(columns * bool(handles), 0, -1):  # as many columns as fit
        key = figure.legend(handles=handles, loc="outside lower center", ncols=count, frameon=False, handlelength=2.6)
        if count == 1 or key.get_window_extent().width <= figure.bbox.width:
            return
        key.remove()


def task_grid(
    results: Results, labels: Sequence[str], tasks: Iterable[str], aspect: float = 0.62, **sharing: Any
) -> tuple[Figure, Any]:
    """A column for each task, and a row for each label of the y axis."""
    names = [results.name(task) for task in tasks]
    figure, axes = panels(results, len(labels), len(names), aspect, **sharing)
    for ax, name in zip(axes[0], names, strict=True):
        ax.set_title(name)
    for ax, label in zip(axes[:, 0], labels, strict=True):
        ax.set_ylabel(label)
    return figure, axes


def row_legend(ax: Axes, styles: dict[str, dict[str, Any]], title: str | None = None) -> None:
    """The keys of one row of panels, beside its last."""
    handles = [Line2D([], [], label=label, **style) for label, style in styles.items()]
    ax.legend(handles=handles, title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, borderpad=0)


def task_styles(results: Results) -> dict[str, dict[str, Any]]:
    """Five markers and five colours, which pair up anew after every five tasks."""
    markers, colours, styles = "os^Dv", ["black", SKY, PURPLE, AMBER, BROWN], {}
    for index, task in enumerate(results.study.tasks):
        lap, place = divmod(index, 5)
        styles[task] = {"marker": markers[place], "color": colours[(place + lap) % 5], "linestyle": "", "markersize": 3}
    return styles


def ratio_axis(axis: object, ratios: pd.Series) -> tuple[float, float]:
    shown = ratios[(ratios > 0) & np.isfinite(ratios)].tolist()
    low, high = min([*shown, 1]) / 1.3, max([*shown, 1]) * 1.3
    plain_ticks(axis, high / low)
    return low, high
