"""The figures of what long runs learn, and of the radius that they need for it."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import diverged, error_axis, note, width_axis
from neural_td.analysis.drawing import DIVERGED, FLAT, Drawings
from neural_td.analysis.panels import Panels, at_widths, by_task, draw_series, facets
from neural_td.analysis.radius_curves import radius_curves
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import FLAT_LINE, REFERENCE_LINE, TRUE_LINE, arm_styles, series_styles
from neural_td.analysis.wording import label

_ARMS = ["constant", "decaying", "unprojected"]
_GEOMETRIC = "Points are geometric means, and bars are their 95% intervals, cut at a panel's edge."
FIGURES = Drawings()


@FIGURES.add(
    "long_radius.csv",
    "What is learned, and the radius that it takes",
    "Above: the true values along one unseen episode, and what one network learned with each radius and with "
    "none. It is the first episode, policy and seed. Below: the smallest radius that is adequate at each width, "
    "out to the infinite network. The level line keeps the narrowest network's radius, and the dashed one "
    f"shrinks it as 1/√m. {_GEOMETRIC}",
    ("long_episode.parquet",),
)
def result(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the learned values along an episode, above the radius that each width needs."""
    study, styles, widths = results.study, arm_styles(results.study), results.study.long_runs.widths
    episodes, needed = results.table("long_episode.parquet"), series_styles({"needed": "needed radius"})
    grid = Panels(
        results, episodes, by_task(results, study.long_tasks), [("value", {}), ("needed radius", {"arm": []})], 0.7
    )
    grid.draw("step", "value", "arm", styles, "band")
    for task, above, below in zip(study.long_tasks, *grid.axes, strict=True):
        true = where(episodes, task=task, arm="constant")
        above.plot(true["step"], true["true_value"], **TRUE_LINE)
        needs = at_widths(where(table, task=task), widths).assign(series="needed")
        radii = needs["needed_radius"]
        below.axhline(radii.iloc[0], **grid.keys["constant"])
        below.plot(widths, radii.iloc[0] * (widths[0] / np.array(widths)) ** 0.5, **grid.keys["decaying"])
        draw_series(below, needs, "x", "needed_radius", "series", needed)
        below.set_ylim(0, min(below.get_ylim()[1], np.nan_to_num(2.5 * radii.max(), nan=1.0)))
        note(below, "not learned at every width" if radii.isna().any() else "")
        width_axis(below, widths, infinite=True)
    steps = [f"step (width {where(episodes, task=task)['width'].iloc[0]})" for task in study.long_tasks]
    return grid.finish([*steps, *["width m"] * len(steps)], TRUE_LINE, needed["needed"])


@FIGURES.add(
    "long_errors.csv",
    "Error against width, in long runs",
    f"Above: the three arms. {FLAT} At ∞ the decaying ball is a point, and nothing is learned. Below: the runs "
    f"without a ball, each against the infinite network on the same data; under 1 is better than it. {_GEOMETRIC} "
    f"{DIVERGED}",
    ("long_ratios.csv",),
    metric="value_error",
    arm=_ARMS,
)
def long_width(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's error against width, above the unprojected error's ratio to that of the infinite network."""
    study, widths = results.study, results.study.long_runs.widths
    ratios = results.table("long_ratios.csv").rename(columns={"ratio": "mean"}).assign(arm="unprojected")
    rows = facets(
        "quantity", {"error": label("value_error"), "error ÷ infinite": "with no projection:\nerror ÷ that at ∞"}
    )
    both = at_widths(pd.concat([table.assign(quantity="error"), ratios]), widths)
    grid = Panels(results, both, by_task(results, study.long_tasks), rows, 0.62, sharex=True)
    grid.against_width("arm", arm_styles(study), widths)
    for ax, own, wanted in grid.panels:
        if wanted["quantity"] == "error":
            note(ax, error_axis(ax, own["mean"], own))
        else:
            ax.axhline(1, **REFERENCE_LINE)
            ax.set_ylim(np.clip(ax.get_ylim(), 0, 2 * own["mean"].fillna(1).max()))
            note(ax, diverged(where(table, task=wanted["task"])))
    return grid.finish("width m", FLAT_LINE)


@FIGURES.add(
    "long_errors.csv",
    "Error against radius, in long runs",
    "A curve for each width; “none” is the run without a ball. Each policy has radii of its own, and a point "
    f"stands at their geometric mean. {_GEOMETRIC} {FLAT}",
    metric="value_error",
    arm=["ball", "unprojected"],
)
def long_radius(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the true value error against the radius."""
    table = table.rename(columns={"typical_radius": "radius"})
    return radius_curves(results, table, results.study.long_tasks, ["value_error"])
