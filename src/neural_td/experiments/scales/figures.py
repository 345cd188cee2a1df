"""The figure of what each output scale learns, with a constant radius and without one."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, at_widths, by_task, facets
from neural_td.analysis.results import Results
from neural_td.analysis.theme import FLAT_LINE, SCALE_STYLES
from neural_td.experiments.scales.quantities import IN_BALL, NO_BALL, TIME_AVERAGE

_ROWS = {
    NO_BALL: "final value error,\nno ball",
    IN_BALL: "final value error,\nconstant ball",
    TIME_AVERAGE: "time-averaged 𝒩,\nconstant ball and step",
}
FIGURES = Drawings()


@FIGURES.add(
    "long_scale_ratios.csv",
    "The two networks, against width",
    "Each error is a share of the best flat prediction's, which is the grey line. Each network's constant ball is the "
    "one that it needs at the narrowest width. Points are geometric means, and bars are their 95% intervals, cut at a "
    "panel's edge. There is no point where a run diverged.",
    quantity=list(_ROWS),
)
def long_scales(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both scales' errors against width, for each task."""
    study, widths = results.study, results.study.long_runs.widths
    table = at_widths(table.rename(columns={"ratio": "mean"}), widths)
    columns = by_task(results, study.long_run_tasks)
    grid = Panels(results, table, columns, facets("quantity", _ROWS), 0.8, sharex=True)
    grid.against_width("scaling", SCALE_STYLES, widths)
    for ax, rows, _ in grid.panels:
        ax.axhline(1, **FLAT_LINE)
        ax.set_ylim(0, 1.15 * max([1, *rows["mean"][rows["mean"] < 1e6]]))
    return grid.finish("width m", FLAT_LINE)
