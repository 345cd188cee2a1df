"""The figure of networks and linear models on the added problem."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, at_widths, facets
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import BLUE, BROWN, FLAT_LINE, GREEN, PURPLE, SCALE_STYLES, series_styles
from neural_td.experiments.capacity import IN_BALL, LINEARISED, LONGER_FIT, LSTD, NETWORK

_MODELS = {
    NETWORK: "TD",
    LINEARISED: "TD, linearised",
    LSTD: "LSTD on the gradients",
    IN_BALL: "TD",
    LONGER_FIT: "best fit to the true values",
}
FIGURES = Drawings()


@FIGURES.add(
    "long_capacity.csv",
    "Networks and linear models on the linear-quadratic problem",
    "Final true value errors, as shares of the best flat prediction's. LSTD is the same at both scales. Points are "
    "geometric means, and bars are their 95% intervals. There is no point where a run diverged.",
    quantity="error ÷ best constant",
    model=list(_MODELS),
)
def long_capacity(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each model's error against width at both scales, without a ball and in the fixed one."""
    widths, radius = results.study.long_runs.widths, results.designs["capacity"].radius
    table = pd.concat([table, where(table, model=LSTD).assign(scaling="literal")]).rename(columns={"ratio": "mean"})
    columns = facets("scaling", {scaling: style["label"] for scaling, style in SCALE_STYLES.items()})
    rows = [
        ("error, no ball", {"model": [NETWORK, LINEARISED, LSTD]}),
        (f"error, ball of {radius:g}", {"model": [IN_BALL, LONGER_FIT]}),
    ]
    grid = Panels(results, at_widths(table, widths), columns, rows, 0.62, sharex=True, sharey=True)
    grid.against_width("model", series_styles(_MODELS, [GREEN, PURPLE, BROWN, BLUE, "black"]), widths)
    for ax in grid.axes.flat:
        ax.axhline(1, **FLAT_LINE)
        ax.set_ylim(0, 1.2)
    grid.row_legends("model")
    return grid.finish("width m", FLAT_LINE)
