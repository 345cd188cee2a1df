"""The figure of the noise floor against the step size and the discount."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis, log_x
from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import REFERENCE_LINE, series_styles

# For each case: its title, the quantity that is drawn, and the power that the bound gives it.
_CASES = {
    "realisable": ("V* in the ball", "floor", 1),
    "small ball": ("ball too small", "floor", 1),
    "fast chain": ("a fast chain", "per_reward", 2),
    "slow chain": ("slower as γ rises", "per_reward", 2),
}
FIGURES = Drawings()


@FIGURES.add(
    "theory_noise.csv",
    "The floor that sampling noise leaves",
    "In the two panels on the right it is divided by the largest reward's square. The dashed lines have the "
    f"bound's slopes, 1 and 2, and are drawn through the first i.i.d. point. {GEOMETRIC}",
    quantity=["floor", "per_reward"],
)
def noise(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both samplings' floors in each case, beside the bound's slope."""
    in_step = table["case"].isin(["realisable", "small ball"])
    table = table.assign(x=table["step_size"].where(in_step, (1 / (1 - table["gamma"])).round(6)))
    columns = [(title, {"case": case, "quantity": quantity}) for case, (title, quantity, _) in _CASES.items()]
    grid = Panels(results, table, columns, "floor of 𝒩", 1.0)
    grid.draw("x", "mean", "update", series_styles({"iid": "i.i.d.", "markov": "Markov"}))
    for ax, rows, wanted in grid.panels:
        iid = where(rows, update="iid")
        bound = iid["mean"].iloc[0] * (iid["x"] / iid["x"].iloc[0]) ** _CASES[wanted["case"]][2]
        ax.plot(iid["x"], bound, **REFERENCE_LINE)
        ax.set_ylabel("floor ÷ r²max" if wanted["case"] == "fast chain" else ax.get_ylabel())
        log_x(ax, iid["x"])
        log_axis(ax, [*bound, *rows["ci_low"], *rows["ci_high"]])
    return grid.finish([*["step size α"] * 2, *["1/(1 − γ)"] * 2], REFERENCE_LINE | {"label": "the bound's slope"})
