"""The figure of the baselines' final errors against width."""

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import BARS, FLAT, Drawings
from neural_td.analysis.panels import Panels, at_widths, by_task
from neural_td.analysis.results import ERRORS, Results, where
from neural_td.analysis.theme import FLAT_LINE, PURPLE, arm_styles
from neural_td.analysis.wording import label

_GROUPS = [("per layer", "per neuron"), ("plain decay", "linearised")]
FIGURES = Drawings()


@FIGURES.add(
    "final_summary.parquet",
    "Other balls, and the linearised network",
    f"Final errors. {BARS} {FLAT} Any point at ∞ is the infinite network in the constant ball, which the network "
    "and its linearisation both tend to.",
    experiment=["baselines", "limit"],
    variant=["", "main"],
    metric=ERRORS,
)
def baselines(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each pair of baselines beside the constant radius, for each task and error."""
    study = results.study
    limit = where(table, experiment="limit", arm="constant", depth=study.focus[0])
    table = where(table, experiment="baselines")
    styles = {"constant": arm_styles(study)["constant"]}
    for dotted, dashed in _GROUPS:
        styles[dotted] = {"label": dotted, "color": "black", "dashes": (1, 1.1), "marker": "."}
        styles[dashed] = {"label": dashed, "color": PURPLE, "dashes": (3.5, 1.3), "marker": "s"}
    rows = [(label(each), {"metric": each, "arm": ["constant", *arms]}) for each in ERRORS[::-1] for arms in _GROUPS]
    grid = Panels(
        results, at_widths(pd.concat([table, limit]), study.widths), by_task(results), rows, 0.52, sharex=True
    )
    grid.against_width("arm", styles, study.widths)
    grid.error_axes()
    grid.row_legends("arm")
    return grid.finish("width m", FLAT_LINE)
