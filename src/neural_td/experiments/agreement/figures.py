"""The figure of whether the Bellman error and the true value error rank the two arms alike."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import ERRORS, Results, where
from neural_td.analysis.theme import RED, task_styles

FIGURES = Drawings()


@FIGURES.add(
    "comparison.csv",
    "The two errors' verdicts on each cell",
    "Each point is constant ÷ decaying in one cell of the grid or of the variations. In the shaded quarters the "
    "two errors rank the arms in opposite ways.",
    experiment=["main", "sensitivity"],
    arm="constant",
    baseline="decaying",
    control=False,
    metric=ERRORS,
)
def metric_agreement(results: Results, table: pd.DataFrame) -> Figure:
    """Plot each cell's ratio of true value errors against its ratio of Bellman errors."""
    cells = ["experiment", "variant", "task", "depth", "width"]
    bellman, value = (where(table, metric=metric) for metric in ERRORS)
    table = bellman.merge(value, on=cells, suffixes=("_bellman", "_value"))
    columns = facets("experiment", {"main": "the paper's grid", "sensitivity": "the variations"})
    grid = Panels(results, table, columns, "ratio of true value errors", 1.1)
    grid.draw("ratio_bellman", "ratio_value", "task", task_styles(results), linewidth=0, markersize=3)
    for ax, rows, _ in grid.panels:
        log_axis(ax, [0.9, 1.1, *rows["ratio_bellman"]], "x")
        log_axis(ax, [0.9, 1.1, *rows["ratio_value"]])
        for side, end in zip(ax.get_xlim(), reversed(ax.get_ylim()), strict=True):
            ax.fill_between([side, 1], 1, end, color=RED, alpha=0.1, linewidth=0)
    return grid.finish("ratio of Bellman errors")
