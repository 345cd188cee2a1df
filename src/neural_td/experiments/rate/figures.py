"""The figure of the time-averaged 𝒩 against the horizon."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels, draw_series, facets
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import REFERENCE_LINE, series_styles

_UPDATES = {"iid": "i.i.d.", "markov": "Markov", "mean_path": "mean path"}
FIGURES = Drawings()


@FIGURES.add(
    "theory_rate.csv",
    "Time-averaged 𝒩 against the horizon",
    f"With α = 1/√T. The dashed line is the bound's only explicit term, ‖θ₀ − θ*‖²/(2αT). {GEOMETRIC}",
)
def rate(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each kind of update in a panel of its own, beside the bound's explicit term."""
    table = where(table, quantity=["average", "explicit_term"])
    grid = Panels(results, table, facets("update", _UPDATES), "time-averaged 𝒩", 0.85, sharey=True)
    for ax, rows, _ in grid.panels:
        draw_series(
            ax, where(rows, quantity="average"), "horizon", "mean", "update", series_styles(_UPDATES, dashed=False)
        )
        ax.plot("horizon", "mean", data=where(rows, quantity="explicit_term"), **REFERENCE_LINE)
    grid.log_axes(results.study.theory.horizons[::2], "mean")
    return grid.finish("horizon T")
