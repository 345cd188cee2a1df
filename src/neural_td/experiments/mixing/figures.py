"""The figure of the error of Markov and i.i.d. runs against the mixing time."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis, log_x
from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import series_styles

FIGURES = Drawings()


@FIGURES.add(
    "theory_mixing.csv",
    "Markov against i.i.d. samples, as the chain slows",
    "Both curves are on the same chains, so the gap between them is what Markov sampling costs. Staying put also "
    f"changes 𝒩 and the noise of a step, which is why the i.i.d. curve is not flat. {GEOMETRIC}",
)
def mixing(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both kinds of sampling for each family of chains."""
    quantities, ylabel = ("iid_scatter", "markov_scatter"), "scatter, in 𝒩"
    if where(table, quantity="iid_scatter").empty:  # release 0.1.0 measured the whole error
        quantities, ylabel = ("iid", "markov"), "time-averaged 𝒩"
    times = where(table, quantity="mixing_time")[["family", "laziness", "mean"]].rename(columns={"mean": "time"})
    table = where(table, quantity=quantities).merge(times)
    columns = facets("family", {family: f"{family} chains" for family in table["family"]})
    grid = Panels(results, table, columns, ylabel, 0.75, sharey=True)
    grid.draw("time", "mean", "quantity", series_styles({quantities[0]: "i.i.d.", quantities[1]: "Markov"}))
    for ax, rows, _ in grid.panels:
        log_x(ax, rows["time"].round().unique())
        log_axis(ax, table[["mean", "ci_low", "ci_high"]].stack())
    return grid.finish("mixing time, in steps")
