"""Logarithmic axes with plain numbers, and the notes in a panel's corner."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from neural_td.report.figures.theme import CONSTANT_LINE

# An infinite width or radius is drawn at this many times the largest finite one.
INFINITY_FACTOR = 2.5


def _ticks_in_a_decade(span: float) -> tuple[float, ...]:
    if span > 150:
        return (1,)
    if span > 8:
        return (1, 2, 5)
    if span > 3.5:
        return (1, 2, 3, 5, 7)
    return (1, 1.5, 2, 3, 5, 7)


def plain_ticks(axis: Axis, span: float) -> None:
    """Label a logarithmic axis with plain numbers. Its two ends differ by the factor `span`."""
    if span > 1.8:
        axis.set_major_locator(ticker.LogLocator(subs=_ticks_in_a_decade(span), numticks=8))
    else:
        axis.set_major_locator(ticker.MaxNLocator(4))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def log_axis(ax: Axes, values: Iterable[float], which: str = "y") -> None:
    """Make an axis logarithmic, and fit it to the positive, finite `values`, however far their intervals reach."""
    shown = [value for value in values if 0 < value < math.inf]
    if not shown:
        return
    span = max(shown) / min(shown)
    margin = min(1.3, max(1.03, span**0.12))
    limits = (min(shown) / margin, max(shown) * margin)
    if which == "x":
        ax.set(xlim=limits, xscale="log")
        plain_ticks(ax.xaxis, span)
    else:
        ax.set(ylim=limits, yscale="log")
        plain_ticks(ax.yaxis, span)


def _tick_texts(ticks: Iterable[float]) -> list[str]:
    return [f"{tick:,.6g}" for tick in ticks]


def log_x(ax: Axes, ticks: Iterable[float]) -> None:
    """Make the x axis logarithmic, with only these ticks."""
    ticks = list(ticks)
    ax.set_xscale("log")
    ax.set_xticks(ticks, _tick_texts(ticks))
    ax.minorticks_off()


def mark_infinity(ax: Axes, largest: float, label: str = "∞") -> None:
    """Add a tick for infinity to the x axis, and a line that separates it from the `largest` finite value."""
    ticks = [tick for tick in ax.get_xticks() if ax.get_xlim()[0] <= tick <= 1.1 * largest]
    ax.set_xticks([*ticks, INFINITY_FACTOR * largest], [*_tick_texts(ticks), label])
    ax.axvline(INFINITY_FACTOR**0.5 * largest, color="0.8", linewidth=0.7)


def width_axis(ax: Axes, widths: Sequence[int], infinite: bool) -> None:
    """Label the x axis with the widths. With `infinite`, the infinite width stands apart at the right."""
    log_x(ax, widths)
    ax.set_xlim(min(widths) / 1.25, max(widths) * 1.25 * (INFINITY_FACTOR if infinite else 1))
    if infinite:
        mark_infinity(ax, max(widths))
    if len(widths) > 4:  # their labels would touch, so every second one goes
        labels = [label.get_text() for label in ax.get_xticklabels()]
        for index in range(1, min(len(widths), len(labels)), 2):  # a panel that shares its x axis may have no labels
            labels[index] = ""
        ax.set_xticklabels(labels)


def error_axis(ax: Axes, means: pd.Series, final: pd.DataFrame) -> str:
    """Fit the y axis to mean errors, and draw a line at the error of the best constant prediction.

    `final` has the panel's rows of the final summary. If the line is not drawn, the result is a note that says why.
    """
    if final.empty:
        return ""
    if final["best_constant"].isna().all():
        return "no true values in this log"
    constant_error = final["best_constant"].dropna().iloc[0]
    if constant_error < means.min() / 30:
        room_for_note = means.min() * (means.min() / means.max()) ** 0.22
        log_axis(ax, [*means, room_for_note])
        return f"constant prediction: {constant_error:.1g}" if constant_error > 1e-6 else "constant prediction: 0"
    ax.axhline(constant_error, **CONSTANT_LINE)
    log_axis(ax, [*means, constant_error])
    return ""


def diverged(rows: pd.DataFrame) -> str:
    """Return a note that counts the diverged runs in some rows of a summary, or "" if there are none."""
    return f"{rows['diverged'].sum()} diverged" if rows["diverged"].any() else ""


def note(ax: Axes, *lines: str) -> None:
    """Write these lines in the panel's lower left corner. Empty lines are skipped."""
    text = "\n".join(line for line in lines if line)
    if text:
        backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        ax.text(0.03, 0.04, text, transform=ax.transAxes, fontsize="small", bbox=backing, in_layout=False)
