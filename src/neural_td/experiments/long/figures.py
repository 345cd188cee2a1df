"""The figures of what long runs learn, and of the radius that they need for it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neural_td.analysis.axes import diverged, error_axis, log_axis, note, width_axis
from neural_td.analysis.drawing import DIVERGED, FLAT, Drawings
from neural_td.analysis.panels import Panels, at_widths, by_task, draw_series, facets
from neural_td.analysis.radius_curves import radius_curves
from neural_td.analysis.results import Results, where
from neural_td.analysis.theme import FLAT_LINE, REFERENCE_LINE, SCALE_STYLES, TRUE_LINE, Styles, arm_styles
from neural_td.analysis.wording import label

_ARMS = ["constant", "decaying", "unprojected"]
_GEOMETRIC = "Points are geometric means, and bars are their 95% intervals, cut at a panel's edge."
_GROWING = REFERENCE_LINE | {"label": "growing as √m"}
FIGURES = Drawings()


def _draw_needed(ax: Axes, needs: pd.DataFrame, widths: list[int], keys: Styles) -> None:
    """Draw one task's needed radii at each scale, beside a constant radius, a decaying one and a growing one."""
    narrowest = where(needs, width=widths[0]).set_index("scaling")["needed_radius"]
    growth, shown = (np.array(widths) / widths[0]) ** 0.5, list(needs["needed_radius"])
    missing = bool(needs["needed_radius"].isna().any())
    ax.axhline(narrowest["ntk"], **keys["constant"])
    lines = [(narrowest["ntk"] / growth, keys["decaying"])]
    lines += [(narrowest["literal"] * growth, _GROWING)] if "literal" in narrowest else []
    for radii, style in lines:
        ax.plot(widths, radii, **style)
        shown += list(radii)
    draw_series(ax, at_widths(needs, widths), "x", "needed_radius", "scaling", SCALE_STYLES)
    log_axis(ax, [*shown, *needs["needed_radius"] / 4, *needs["needed_radius"] * 4] if missing else shown)
    note(ax, "no point where a\nseed barely learns" * missing)
    width_axis(ax, widths, infinite=True)


@FIGURES.add(
    "long_radius.csv",
    "What is learned, and the radius that it takes",
    "Above: the true values along one unseen episode, and what one network of Appendix B.2 learned with each radius "
    "and with none. It is the first episode, policy and seed. Below: the smallest radius that is adequate at each "
    "width, for each way in which the paper writes its network. The level line keeps the narrowest network's radius, "
    f"the falling one shrinks it as 1/√m, and any rising one grows as √m. {_GEOMETRIC}",
    {"long_episode.parquet": {}, "long_scales.csv": {}},
)
def result(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the learned values along an episode, above the radius that each width needs."""
    study, tasks, episodes = results.study, results.study.long_run_tasks, results.table("long_episode.parquet")
    table = results.table("long_scales.csv") if "scales" in results.designs else table.assign(scaling="ntk")
    grid = Panels(results, episodes, by_task(results, tasks), [("value", {}), ("needed radius", {"arm": []})], 0.9)
    grid.draw("step", "value", "arm", arm_styles(study), "band")
    for task, above, below in zip(tasks, *grid.axes, strict=True):
        true = where(episodes, task=task, arm="constant")
        above.plot(true["step"], true["true_value"], **TRUE_LINE)
        _draw_needed(below, where(table, task=task), study.long_runs.widths, grid.keys)
    steps = [f"step (width {where(episodes, task=task)['width'].iloc[0]})" for task in tasks]
    scales = [SCALE_STYLES[each] for each in table["scaling"].unique()]
    return grid.finish([*steps, *["width m"] * len(steps)], TRUE_LINE, *scales, *[_GROWING] * (len(scales) - 1))


@FIGURES.add(
    "long_errors.csv",
    "Error against width, in long runs",
    f"Above: the three arms. {FLAT} At ∞ the decaying ball is a point, and nothing is learned. Below: the runs "
    f"without a ball, each against the infinite network on the same data; under 1 is better than it. {_GEOMETRIC} "
    f"{DIVERGED}",
    {"long_ratios.csv": {"quantity": "error ÷ infinite"}},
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
    grid = Panels(results, both, by_task(results, study.long_run_tasks), rows, 0.75, sharex=True)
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
    return radius_curves(results, table, results.study.long_run_tasks, ["value_error"])
