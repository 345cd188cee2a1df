"""The figure of how much of the starting distance and error unprojected TD leaves."""

from matplotlib.figure import Figure

from neural_td.analysis.drawing import GEOMETRIC, Drawing
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results
from neural_td.analysis.theme import width_styles


def single_layer(results: Results) -> Figure:
    """Draw both shares against the number of steps, with a curve for each width."""
    table = results.table("theory_single_layer.csv")
    columns = facets("quantity", {"distance_left": "squared distance ‖θ − θ*‖²", "error_left": "error 𝒩(V − V*)"})
    grid = Panels(results, table, columns, "share of the start that is left", 0.8, sharey=True)
    grid.draw("horizon", "mean", "width", width_styles(table["width"]))
    grid.log_axes(results.study.theory.horizons)
    return grid.set(ylim=(0, None)).finish("steps T")


FIGURES = {
    "single_layer": Drawing(
        single_layer,
        "Unprojected TD with Theorem B.1's step size",
        "theory_single_layer.csv",
        "The squared distance to the teacher's weights, and the error in the values, after T steps. 1 is no progress "
        f"and 0 is convergence. {GEOMETRIC}",
    ),
}
