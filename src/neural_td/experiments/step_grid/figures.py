"""The figure of error against step size, on the runs that choose it."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_x
from neural_td.analysis.drawing import BARS, FLAT, Drawings
from neural_td.analysis.panels import Panels, by_task, hollow
from neural_td.analysis.results import ERRORS, Results
from neural_td.analysis.theme import FLAT_LINE, arm_groups, arm_styles
from neural_td.analysis.wording import label

FIGURES = Drawings()


@FIGURES.add(
    "final_summary.parquet",
    "Error against step size",
    f"Final errors on the seeds and episodes that choose the step, with a ring around each arm's choice. {BARS} A "
    f"step at which a seed diverged has no point. {FLAT}",
    {"tuning.csv": {}},
    experiment="step_grid",
    split="validation",
    metric=ERRORS,
)
def step_grid(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both errors against the step size for each task, with a ring around each arm's choice."""
    study, styles = results.study, arm_styles(results.study)
    chosen = results.table("tuning.csv").rename(columns={"step_size": "chosen"})[["task", "arm", "metric", "chosen"]]
    rows = [(label(metric), {"metric": metric, "arm": arms}) for metric in ERRORS for arms in arm_groups(study, styles)]
    grid = Panels(results, table.merge(chosen, how="left"), by_task(results), rows, 0.62)
    grid.draw("step_size", "mean", "arm", styles)
    rings = {arm: style | {"marker": "o"} for arm, style in styles.items()}
    for ax, own, _ in grid.panels:
        best = own[np.isclose(own["step_size"], own["chosen"], atol=0)]
        hollow(ax, best, "step_size", "mean", "arm", rings, markersize=9, markerfacecolor="none")
        steps = np.unique(own["step_size"].round(12))
        log_x(ax, steps[:: 1 + len(steps) // 8])
    grid.error_axes(across="arm", most=10)
    return grid.finish(["step size α"] * grid.axes.size, FLAT_LINE)
