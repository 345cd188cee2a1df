"""The figure of distance and error over time, with and without projection."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis, note
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import arm_styles
from neural_td.analysis.wording import label

FIGURES = Drawings()


@FIGURES.add(
    "theory_stability.csv",
    "With and without projection, at a long step",
    "The median and the range over seeds. A diverged run counts as infinite, and leaves the top of the panel.",
)
def stability(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's median and range over seeds, and count its diverged runs."""
    clipped = table[["smallest", "median", "largest"]].clip(upper=1e30)
    table = table.assign(ci_low=clipped["smallest"], median=clipped["median"], ci_high=clipped["largest"])
    columns = facets("metric", dict.fromkeys(["distance", "bellman_error"], results.name(table["task"].iloc[0])))
    grid = Panels(results, table, columns, "", 0.7)
    grid.draw("step", "median", "arm", arm_styles(results.study), "band")
    for ax, rows, wanted in grid.panels:
        log_axis(ax, rows[["ci_low", "ci_high"]].stack().clip(upper=1e4 * where(rows, arm="constant")["median"].max()))
        ax.set(xlim=(0, rows["step"].max()), ylabel=label(wanted["metric"]))
    lost = table.groupby("arm")["diverged"].max()
    note(grid.axes[0, 0], *(f"{arm}: {count} diverged" for arm, count in lost.items() if count))
    return grid.finish("TD step")
