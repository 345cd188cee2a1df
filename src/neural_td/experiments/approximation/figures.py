"""The figure of the approximation error ε and TD's final error against the radius."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import GEOMETRIC, Drawings
from neural_td.analysis.panels import Panels, facets
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import arm_styles

FIGURES = Drawings()


@FIGURES.add(
    "theory_approximation.csv",
    "What the ball can hold, and what TD reaches",
    "Above, the largest error of the best network that we found in the ball. Below, TD's error over the last "
    "quarter of its run. Triangles are the narrowest network, where the two arms are the same. The widest keeps "
    f"that radius (circles) or shrinks it as 1/√m (squares). {GEOMETRIC}",
)
def approximation(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both errors at each output scale, for the narrowest network and for each arm of the widest."""
    arms = arm_styles(results.study)
    narrowest, widest = table["width"].min(), table["width"].max()
    styles = {"narrow": {"label": f"width {narrowest}, radius ω", "color": "black", "dashes": (1, 1.6), "marker": "^"}}
    styles |= {arm: arms[arm] | {"label": f"width {widest}, {arm}"} for arm in ("constant", "decaying")}
    table = pd.concat([where(table, width=narrowest, arm="constant").assign(arm="narrow"), where(table, width=widest)])
    columns = facets("scaling", {name: f"output scale {name}" for name in ("ntk", "literal")})
    rows = facets("quantity", {"epsilon": "ε of the best fit found", "floor": "TD's final 𝒩(V − V*)"})
    grid = Panels(results, table, columns, rows, 0.8, sharex=True, sharey="row")
    grid.draw("omega", "mean", "arm", styles)
    grid.log_axes(table["omega"].unique(), "mean")
    return grid.finish(f"radius ω at width {narrowest}")
