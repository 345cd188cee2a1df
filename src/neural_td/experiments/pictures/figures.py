"""The figures of the values that the networks learned, beside the true ones."""

import pandas as pd
import seaborn as sns
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from neural_td.analysis.drawing import BANDS, Drawings
from neural_td.analysis.panels import Panels, by_task, facets
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import TRUE_LINE, arm_groups, arm_styles

FIGURES = Drawings()


def _is_first(table: pd.DataFrame) -> pd.Series:
    """Mark each task's first episode that has values. Episode 0 can be too short to be scored."""
    return table["episode"] == table.groupby("task")["episode"].transform("first")


@FIGURES.add(
    "learned_values.parquet",
    "True and learned values over the visited states",
    "Unseen states of the task with the fewest features, by the first two, or by the number of a discrete "
    "state. Learned values are means over seeds, on the same scale as the true ones.",
)
def learned_map(results: Results, table: pd.DataFrame) -> Figure:
    """Colour the visited states of the task with the fewest features by their true and learned values."""
    arms = list(results.study.all_arms)
    task = table.loc[table["features"].idxmin(), "task"]
    table = where(table, task=task)
    true = where(table, arm=arms[0]).assign(arm="(true)", mean=lambda rows: rows["true_value"])
    table, names = pd.concat([true, table]), ["obs_0", "obs_1"]
    scale = Normalize(table["mean"].min(), table["mean"].max())
    if table["features"].iloc[0] == 1:  # a discrete state is visited many times, and its returns can differ
        table = table.groupby(["arm", "obs_0"], as_index=False)["mean"].mean()
        table, names = table.assign(obs_1=table["mean"]), ["state", "value"]
    elif "MountainCar" in (results.study.tasks[task].env_id or ""):
        names = ["position", "velocity"]
    columns = facets("arm", {"(true)": f"{results.name(task)}: true"} | {arm: arm for arm in arms})
    grid = Panels(results, table, columns, names[1], 0.95, sharex=True, sharey=True)
    points = {"s": 5 if len(table) > 100 * len(columns) else 16, "linewidth": 0, "rasterized": True, "legend": False}
    for ax, rows, _ in grid.panels:
        if rows["mean"].notna().any():
            sns.scatterplot(rows, x="obs_0", y="obs_1", hue="mean", hue_norm=scale, palette="viridis", ax=ax, **points)
    grid.figure.colorbar(ScalarMappable(scale, "viridis"), ax=grid.axes, label="value", pad=0.01)
    return grid.finish(names[0])


@FIGURES.add(
    "learned_values.parquet",
    "True and learned values along one episode, in short runs",
    f"The first unseen episode of each task's first policy. {BANDS} These are over seeds.",
    episode=_is_first,
)
def learned_episode(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the true and learned values along the first episode of each task."""
    study = results.study
    grid = Panels(results, table, by_task(results), [("value", {"arm": arms}) for arms in arm_groups(study)], 0.8)
    grid.draw("step", "mean", "arm", arm_styles(study), "band")
    for ax, rows, _ in grid.panels:
        ax.plot("step", "true_value", data=where(rows, arm=study.baseline), **TRUE_LINE)
    return grid.finish("step of the episode", TRUE_LINE)
