"""The figure of a user's metrics over time."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import log_axis, note
from neural_td.analysis.conditions import conditions
from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, by_task
from neural_td.analysis.results import Results, where
from neural_td.analysis.statistics import unit_count
from neural_td.analysis.theme import arm_groups, arm_styles

FIGURES = Drawings()


@FIGURES.add(
    "metric_curves.csv",
    "Your own metrics over time",
    "In each task's own units. Lines are geometric means, and bands are their 95% intervals, given three policies or "
    "seeds. A line ends where a run diverges.",
)
def metrics(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each metric's curves for each task, in the race and in the short runs."""
    study = results.study
    rows = [
        (f"{metric}\n{runs}", {"metric": metric, "runs": runs, "arm": arms})
        for metric, runs, arms in product(study.metrics, table["runs"].unique(), arm_groups(study))
    ]
    grid = Panels(results, table, by_task(results, table["task"].unique().tolist()), rows, 0.7)
    grid.draw("step", "mean", "arm", arm_styles(study), "band" if unit_count(table).min() > 2 else "", markersize=0)
    grid.figure.suptitle(conditions(study, study.race.enabled or study.sweeps_as_race), fontsize="small", wrap=True)
    for ax, own, wanted in grid.panels:
        means = where(table, **{key: wanted[key] for key in ("metric", "runs", "task")})["mean"]
        log_axis(ax, means.clip(upper=30 * means.median()))
        note(ax, "not run on this task" if own.empty else "no true values" if own["mean"].isna().all() else "")
    return grid.finish("TD step")
