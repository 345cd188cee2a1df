"""The seaborn theme of every figure, and the colour, dashes and marker of each series."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.markers import MarkerStyle

from neural_td.report.figures.looks import Look, recolored, usual_looks
from neural_td.report.results import Results, arm_name, method_name
from neural_td.report.wording import in_groups
from neural_td.study.config import StudyConfig
from neural_td.study.config.arms import PAPER_ARMS

Style = dict[str, Any]  # properties of a matplotlib line, with its label in the legend
Styles = dict[Any, Style]  # by the value of the column that tells series apart

BLUE, AMBER, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = sns.color_palette("colorblind").as_hex()
BLACK, SAND, INDIGO, WINE = "#000000", "#ddaa33", "#332288", "#882255"
# These stay apart for readers with each common kind of colour blindness.
ARM_COLORS = [BLUE, RED, GREEN, PURPLE, SAND, SKY, INDIGO, WINE]
_FIRST_ENTRANT = Look(BLACK, "", MarkerStyle("*").scaled(1.5))
REFERENCE_LINE: Style = {"color": "0.35", "linewidth": 0.8, "dashes": (5, 1.5), "zorder": 1}
DECAY_LINE: Style = REFERENCE_LINE | {"label": "1/√m"}
CONSTANT_LINE: Style = {
    "label": "best constant prediction",
    "color": "0.6",
    "linewidth": 2.2,
    "alpha": 0.6,
    "zorder": 1,
}
TRUE_LINE: Style = {"label": "true value", "color": "0.72", "linewidth": 3.5, "solid_capstyle": "butt", "zorder": 1.8}
_DASHES = ["", (3.5, 1.3), (1, 1.1), (4, 1, 1, 1)]


def theme(font_size: float, font: str = "DejaVu Sans") -> dict[Any, Any]:
    """Return matplotlib's settings for seaborn's white grid at a paper's sizes. Apply them with `rc_context`."""
    sizes = {"axes.linewidth": 0.7, "lines.markersize": 3.5, "lines.linewidth": 1.1}
    return {
        **sns.axes_style("whitegrid", {"grid.color": "0.92"}),
        **sns.plotting_context("paper", font_size / 9.6, sizes),  # that context has letters of 9.6 points
        "axes.titley": 1.0,  # or every drawing searches for the title's place
        "font.family": [font, "DejaVu Sans", "STIXGeneral"],  # the last has 𝒩
        "text.parse_math": False,  # names come from users
        "pdf.fonttype": 42,
        "svg.hashsalt": "neural-td",
    }


def series_styles(
    labels: dict[Any, str], colours: Sequence[str] = ("black", PURPLE, SKY, AMBER), dashed: bool = True
) -> Styles:
    """Give each labelled series the next colour, dashes and marker. Dashes and markers show in grey too."""
    looks = zip(labels, cycle(colours), cycle(_DASHES if dashed else [""]), cycle("osDv^<>PXhp*"))
    return {
        name: {"label": labels[name], "color": colour, "dashes": dashes, "marker": marker}
        for name, colour, dashes, marker in looks
    }


SCALE_STYLES = series_styles(
    {"ntk": "network of Appendix B.2 (ntk)", "literal": "network of §2.4 (literal)"}, ["black", AMBER], dashed=False
)


def arm_styles(study: StudyConfig, shown: Sequence[str] = ()) -> Styles:
    """Return each arm's style, which is the same in every figure. The first entrant in a race is a solid black line.

    The arms that are `shown` together, by default those that the user chose, differ in colour as far as colours last.
    """
    arms = list(PAPER_ARMS | study.own_arms)
    entrants = [arm for arm in arms if arm in study.race.entrants]
    rivals = [arm for arm in arms if arm not in entrants]
    looks = usual_looks(rivals + entrants[1:], ARM_COLORS)
    fixed_colors = dict(study.figures.colors)
    if entrants:
        looks[entrants[0]] = _FIRST_ENTRANT
        fixed_colors.setdefault(entrants[0], BLACK)

    shown = shown or study.figures.arms or list(study.all_arms)
    in_order_of_claim = [arm for arm in entrants + rivals if arm in shown]
    looks = recolored(looks, in_order_of_claim, ARM_COLORS, fixed_colors)
    return {arm: {"label": _arm_label(study, arm), **looks[arm]._asdict()} for arm in rivals + entrants}


def _arm_label(study: StudyConfig, arm: str) -> str:
    """Name an arm in a legend. Beside the paper's chapters, its arms keep the names that their text gives them."""
    if study.short_runs:
        return study.figures.labels.get(arm, arm_name(arm))
    return method_name(study, arm)


def task_styles(results: Results) -> Styles:
    """Return the style of each task."""
    labels = {task: results.name(task) for task in results.study.tasks}
    return series_styles(labels, ["black", SKY, PURPLE, AMBER, BROWN])


def width_styles(widths: pd.Series) -> Styles:
    """Return styles from light to dark for at most four widths, spread evenly from the narrowest to the widest."""
    distinct = np.unique(widths)
    shown = distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), 4)).round().astype(int)]
    styles = series_styles({width: f"width {width}" for width in shown[::-1]}, ["black", BLUE, PURPLE, AMBER])
    return dict(reversed(styles.items()))


def arm_groups(study: StudyConfig, arms: Iterable[str] = ()) -> list[list[str]]:
    """Split `arms`, by default the study's, into groups that share a panel: the baseline and at most three others.

    If the user chose arms to draw, those are the only group.
    """
    arms = arms or study.all_arms
    if study.figures.arms:
        return [[arm for arm in arms if arm in study.figures.arms]]
    others = [arm for arm in arms if arm != study.baseline]
    if not others:
        return [[study.baseline]]
    return [[study.baseline, *group] for group in in_groups(others, 3)]
