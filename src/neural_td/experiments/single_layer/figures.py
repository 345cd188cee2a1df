"""The figure of how much of the starting distance and error unprojected TD leaves."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results
from neural_td.analysis.theme import width_styles

FIGURES = Drawings()


@FIGURES.add(
    "theory_single_layer.csv",
    "Unprojected TD with Theorem B.1's step size",
    "The squared distance to the teacher's weights, and the error in the values, after T steps. 1 is no progress "
    f"and 0 is convergence. {GEOMETRIC}",
)
def single_layer(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both shares against the number of steps, with a curve for each width."""
    columns = facets("quantity", {"distance_left": "squared distance ‖θ − θ*‖²", "error_left": "error 𝒩(V − V*)"})
    grid = Panels(results, table, columns, "share of the start that is left", 0.8, sharey=True)
    grid.draw("horizon", "mean", "width", width_styles(table["width"]))
    grid.log_axes(results.study.theory.horizons)
    return grid.set(ylim=(0, None)).finish("steps T")
