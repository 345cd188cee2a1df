"""The figure of how the gradient, the Hessian and the errors shrink with width."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results
from neural_td.analysis.theme import DECAY_LINE, SCALE_STYLES

_TITLES = {
    "gradient_norm": "gradient ‖∇V‖",
    "hessian_norm": "Hessian ‖∇²V‖",
    "drift": "drift ‖∇V(θ*) − ∇V(θ₀)‖",
    "average": "time-averaged 𝒩",
    "nonlinear_part": "gap in 𝒩 to linearisation",
}
FIGURES = Drawings()


@FIGURES.add(
    "theory_width.csv",
    "What shrinks with width",
    f"The teacher is at the same distance from θ₀ at every width. The dashed line has the slope −½. {GEOMETRIC}",
)
def width_terms(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each quantity against width at both output scales, beside a line of slope −½."""
    widths = np.array(results.study.theory.widths)
    columns = facets("quantity", {name: title for name, title in _TITLES.items() if name in set(table["quantity"])})
    grid = Panels(results, table, columns, "", 0.85, col_wrap=(len(columns) + 1) // 2)
    grid.draw("width", "mean", "scaling", SCALE_STYLES)
    for ax, rows, _ in grid.panels:
        ax.plot(widths, rows["mean"].iloc[0] * (widths[0] / widths) ** 0.5, **DECAY_LINE)
    grid.log_axes(widths[::2], "mean")
    return grid.finish("width m", DECAY_LINE)
