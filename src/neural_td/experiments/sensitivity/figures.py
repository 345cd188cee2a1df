"""The figure of the ratio of the two arms' errors under each variation of the settings."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, facets, hollow, offsets
from neural_td.analysis.results import ERRORS, Results
from neural_td.analysis.theme import REFERENCE_LINE, task_styles
from neural_td.analysis.wording import label

FIGURES = Drawings()


@FIGURES.add(
    "comparison.csv",
    "Constant ÷ decaying as one choice changes",
    "Geometric means with 95% intervals, at the last step; left of 1 favours the constant radius. A hollow point "
    "is a cell where a bounded activation cannot reach the true values.",
    experiment="sensitivity",
    metric=ERRORS,
)
def sensitivity(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both errors' ratios, with a row for each variation and a point for each task."""
    styles = task_styles(results)
    variants = list(table["variant"].unique())
    table = table.assign(y=table["variant"].map(variants.index) + 0.8 / len(styles) * offsets(table, "task", styles))
    grid = Panels(results, table, facets("metric", {metric: label(metric) for metric in ERRORS}), "", 1, sharey=True)
    grid.figure.set_figheight(1 + len(variants) * max(3, len(styles)) * 0.065)
    grid.draw("ratio", "y", "task", styles, "across", linewidth=0, markersize=3)
    for ax, rows, _ in grid.panels:
        hollow(ax, rows[rows["capped"]], "ratio", "y", "task", styles, markersize=3)
        for index in range(0, len(variants), 2):
            ax.axhspan(index - 0.5, index + 0.5, color="0.95", zorder=0, linewidth=0)
        ax.axvline(1, **REFERENCE_LINE)
        log_axis(ax, [0.9, 1.1, *rows["ratio"]], "x")
        ax.grid(False, axis="y")
    grid.axes[0, 0].set(yticks=range(len(variants)), yticklabels=variants, ylim=(len(variants) - 0.5, -0.5))
    return grid.finish("constant ÷ decaying")
