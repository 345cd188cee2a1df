"""The figure of the final error against each swept key."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.axes import diverged, log_axis, note
from neural_td.analysis.conditions import conditions
from neural_td.analysis.drawing import BARS, DIVERGED, FLAT, Drawings
from neural_td.analysis.panels import Panels, by_task, draw_series, offsets
from neural_td.analysis.results import Results, leading_error, where
from neural_td.analysis.theme import FLAT_LINE, arm_groups, arm_styles
from neural_td.analysis.wording import label
from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS
from neural_td.experiments.sweep import tasks_of, variant_of, written
from neural_td.study.cells import race_setting

FIGURES = Drawings()


def held(study: StudyConfig) -> dict[str, Any]:
    """The value of each key while another varies: the study's own if that is swept, else the middle one."""
    usual = study.model_dump() | dict(zip(("depth", "width"), study.focus, strict=True))
    if study.sweeps_as_race:
        usual |= race_setting(study, next(iter(study.long_tasks)), PAPER_ARMS["unprojected"]).flat() | {
            "radius": study.radius
        }
    usual |= {f"{name}.{key}": value for name, arm in study.own_arms.items() for key, value in arm.settings.items()}
    swept = {
        key: usual[key] if usual.get(key) in values else values[len(values) // 2] for key, values in study.sweep.items()
    }
    return swept | {key: usual[key] for key in ("depth", "width") if key not in swept}


@FIGURES.add(
    "final_summary.parquet",
    "Final error against each swept key",
    f"One key varies in each row, with its values evenly spaced, and the others stay as written below. {BARS} "
    f"{DIVERGED} {FLAT} A point that is over 30 times the panel's median lies above it.",
    experiment="sweep",
    metric=["value_error", "bellman_error"],
)
def sweep(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the final error against each swept key, with the other keys held."""
    study, styles, metric = results.study, arm_styles(results.study), leading_error(results, "sweep")
    fixed = held(study)
    sizes = {each: fixed[each] for each in ("depth", "width") if each not in study.sweep}
    places = pd.DataFrame(
        {
            "key": key,
            "place": place,
            "variant": variant_of({each: (fixed | {key: value})[each] for each in study.sweep}),
        }
        for key, values in study.sweep.items()
        for place, value in enumerate(values)
    )
    table = places.merge(where(table, metric=metric, **sizes))
    rows = [(label(metric), {"key": key, "arm": arms}) for key in study.sweep for arms in arm_groups(study)]
    grid = Panels(results, table, by_task(results, tasks_of(study)), rows, 0.8)
    for ax, own, wanted in grid.panels:
        values = study.sweep[key := wanted["key"]]
        own = own.assign(x=own["place"] + 0.04 * offsets(own, "arm", styles))
        draw_series(ax, own, "x", "mean", "arm", styles, linewidth=0 if isinstance(values[0], str) else None)
        flat = own.groupby("place")["best_constant"].first()
        flat = flat[flat > own["mean"].min() / 30]
        ax.hlines(flat, flat.index - 0.5, flat.index + 0.5, **FLAT_LINE)
        log_axis(ax, [*own["mean"].clip(upper=30 * own["mean"].median()), *flat])
        names = [written(value) for value in values]
        ax.set_xticks(range(len(names)), names, rotation=30 * (sum(map(len, names)) > 24))
        ax.set_xlim(-0.5, len(names) - 0.5)
        others = variant_of({each: value for each, value in fixed.items() if each != key})
        below = {"xycoords": ax.xaxis.label, "xytext": (0, -2), "textcoords": "offset points", "va": "top"}
        ax.annotate(f"at {others}", (0.5, 0), ha="center", fontsize="x-small", color="0.3", wrap=True, **below)
        note(ax, diverged(own))
    grid.figure.suptitle(conditions(study, study.sweeps_as_race, study.sweep), fontsize="small", wrap=True)
    return grid.finish(
        [wanted["key"] for *_, wanted in grid.panels], *(styles[arm] for arm in study.all_arms), FLAT_LINE
    )
