"""The figures of error against radius, and of the radius that each width needs, in short runs."""

from textwrap import fill

import numpy as np
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis
from neural_td.analysis.drawing import BARS, FLAT, Drawing
from neural_td.analysis.panels import Panels, at_widths, by_task, hollow
from neural_td.analysis.radius_curves import radius_curves
from neural_td.analysis.results import ERRORS, Results
from neural_td.analysis.theme import DECAY_LINE, in_groups, series_styles

_SWEEP_ROWS = {"experiment": ["radius_sweep", "limit"], "variant": ["", "radius_sweep"], "metric": ERRORS}


def radius_map(results: Results) -> Figure:
    """Draw both final errors against the radius."""
    table = results.table("final_summary.parquet", **_SWEEP_ROWS)
    return radius_curves(results, table, results.study.tasks, ERRORS[::-1])


def needed_radius(results: Results) -> Figure:
    """Draw the smallest adequate radius against width, for each definition of adequate."""
    widths, table = results.study.widths, results.table("needed_radius.csv")
    groups = in_groups(list(table["definition"].unique()), 3)
    styles = {name: style for names in groups for name, style in series_styles({n: fill(n, 22) for n in names}).items()}
    rows = [("smallest adequate radius", {"definition": names}) for names in groups]
    grid = Panels(results, at_widths(table, widths), by_task(results), rows, 0.7, sharey=True)
    grid.against_width("definition", styles, widths, spread=1)
    shown = list(table["mean"])
    for ax, own, _ in grid.panels:
        hollow(ax, own[own["outside"] > 0], "x", "mean", "definition", styles)
        decay = own["mean"].iloc[0] * (widths[0] / np.array(widths)) ** 0.5
        ax.plot(widths, decay, **DECAY_LINE)
        shown.extend(decay)
    log_axis(grid.axes[0, 0], shown)
    grid.row_legends("definition")
    return grid.finish("width m", DECAY_LINE)


FIGURES = {
    "radius_map": Drawing(
        radius_map,
        "Final error against radius, in short runs",
        "final_summary.parquet",
        f"A curve for each width. It flattens where the ball stops binding, and “none” is the run without one. {BARS} "
        f"{FLAT}",
        _SWEEP_ROWS,
    ),
    "needed_radius": Drawing(
        needed_radius,
        "The smallest adequate radius, in short runs",
        "needed_radius.csv",
        "Geometric means with 95% intervals, for each meaning of “adequate”. A hollow point has seeds outside the "
        "swept range. If decay were justified, the curves would run parallel to the thin dashed line.",
    ),
}
