"""The figure of a user's metrics over time."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis, note
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, by_task
from neural_td.analysis.results import Results
from neural_td.analysis.theme import arm_groups, arm_styles

FIGURES = Drawings()


@FIGURES.add(
    "metric_curves.csv",
    "Your own metrics over time",
    "In each task's own units. Lines are geometric means, and bands are their 95% intervals. A line ends where a run "
    "diverges.",
)
def metrics(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each metric's curves for each task, in the race and in the short runs."""
    study = results.study
    rows = [
        (f"{metric}\n{runs}", {"metric": metric, "runs": runs, "arm": arms})
        for metric, runs, arms in product(study.metrics, table["runs"].unique(), arm_groups(study))
    ]
    grid = Panels(results, table, by_task(results, table["task"].unique().tolist()), rows, 0.7)
    grid.draw("step", "mean", "arm", arm_styles(study), "band")
    for ax, own, _ in grid.panels:
        log_axis(ax, own["mean"].clip(upper=30 * own["mean"].median()))
        note(ax, "not run on this task" if own.empty else "no true values" if own["mean"].isna().all() else "")
    return grid.finish("TD step")
