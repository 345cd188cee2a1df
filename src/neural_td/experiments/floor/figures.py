"""The figure of the error at which TD settles, against the approximation error ε."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import REFERENCE_LINE, series_styles

FIGURES = Drawings()


@FIGURES.add(
    "theory_floor.csv",
    "TD's floor against ε",
    "Each point is one distance of the teacher. The dashed line has the bound's slope of 1, and is drawn through "
    f"the last point. {GEOMETRIC}",
)
def floor(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the floor against ε, beside a line of slope 1."""
    epsilon = where(table, quantity="epsilon")["mean"].to_numpy()
    table = where(table, quantity="floor").assign(epsilon=epsilon)
    grid = Panels(results, table, [("", {})], "floor of 𝒩(V(θt) − V(θ̂*))", 0.8)
    grid.draw("epsilon", "mean", "quantity", series_styles({"floor": "TD's mean path"}))
    grid.ax.plot(epsilon, table["mean"].iloc[-1] * epsilon / epsilon[-1], **REFERENCE_LINE)
    grid.log_axes([float(f"{each:.2g}") for each in epsilon], "mean", "ci_low", "ci_high")
    key = REFERENCE_LINE | {"label": "in proportion to ε"}
    return grid.finish("ε, the largest error of the best network found in the ball", key)
