"""The figure of how many unprojected runs converge or diverge, by their starting distance."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results
from neural_td.analysis.theme import width_styles

FIGURES = Drawings()


@FIGURES.add(
    "theory_conjecture.csv",
    "Unprojected runs that converge, and that diverge",
    "Shares of seeds, with 95% Clopper-Pearson intervals; a run can do neither. Distances are in units of √m, so "
    "if TD's reach grows as √m, all widths drop at the same place. Widths are drawn slightly apart.",
)
def conjecture(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both shares for each depth, with a curve for each width."""
    columns = facets("depth", {depth: f"depth {depth}" for depth in table["depth"]})
    rows = facets("quantity", {fate: f"share that {fate}" for fate in ("converged", "diverged")})
    grid = Panels(results, table, columns, rows, 0.65, sharex=True, sharey=True)
    grid.draw("reach", "mean", "width", width_styles(table["width"]), spread=1.1)
    grid.log_axes(table["reach"].unique())
    return grid.finish("starting distance ‖θ₀ − θ*‖ ÷ √m")
