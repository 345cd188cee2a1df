"""Error against each swept key."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neural_td.analysis.drawing import BARS, FLAT, Drawing
from neural_td.analysis.results import Results, leading_error
from neural_td.analysis.theme import (
    FLAT_KEY,
    FLAT_LINE,
    arm_groups,
    arm_keys,
    arm_styles,
    bars,
    legend,
    log_y,
    note,
    task_grid,
)
from neural_td.analysis.wording import label
from neural_td.config import StudyConfig
from neural_td.experiments.sweep import variant_of, written


def held(study: StudyConfig) -> dict[str, Any]:
    """Where each key stays while another varies: at the study's own value if that is swept, else at the middle one."""
    usual = study.model_dump() | dict(zip(("depth", "width"), study.focus, strict=True))
    usual |= {f"{name}.{key}": value for name, arm in study.own_arms.items() for key, value in arm.settings.items()}
    swept = {
        key: usual[key] if usual.get(key) in values else values[len(values) // 2] for key, values in study.sweep.items()
    }
    return swept | {key: usual[key] for key in ("depth", "width") if key not in swept}


def _panel(ax: Axes, results: Results, task: str, key: str, arms: list[str], metric: str) -> None:
    study, values, fixed = results.study, results.study.sweep[key], held(results.study)
    places = {
        variant_of({each: (fixed | {key: value})[each] for each in study.sweep}): x for x, value in enumerate(values)
    }
    sizes = {each: fixed[each] for each in ("depth", "width") if each not in study.sweep}
    rows = results.table(
        "final_summary.parquet", experiment="sweep", task=task, metric=metric, variant=list(places), **sizes
    )
    rows = rows[rows["arm"].isin(arms)].assign(x=lambda table: table["variant"].map(places)).sort_values("x")
    for number, arm in enumerate(arms):
        own = rows[rows["arm"] == arm]
        style = arm_styles(study)[arm] | ({"linestyle": ""} if isinstance(values[0], str) else {})
        bars(ax, own.assign(x=own["x"] + 0.04 * (number - (len(arms) - 1) / 2)), "x", **style)
    flat = rows.groupby("x")["best_constant"].first()
    flat = flat[flat > rows["mean"].min() / 30]
    ax.hlines(flat, flat.index - 0.5, flat.index + 0.5, **FLAT_LINE)
    log_y(ax, pd.concat([rows["mean"].clip(upper=30 * rows["mean"].median()), flat]))
    ax.set_xticks(
        np.arange(len(values)), map(written, values), rotation=30 * (sum(len(written(each)) for each in values) > 24)
    )
    ax.set_xlim(-0.5, len(values) - 0.5)
    others = variant_of({each: value for each, value in fixed.items() if each != key})
    ax.set_xlabel(key)
    ax.annotate(
        f"at {others}",
        (0.5, 0),
        xycoords=ax.xaxis.label,
        xytext=(0, -2),
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize="x-small",
        color="0.3",
        wrap=True,
    )
    note(ax, f"no point where a run\ndiverged ({rows['diverged'].sum()})" if rows["diverged"].any() else "")


def sweep(results: Results) -> Figure:
    study, metric = results.study, leading_error(results, "sweep")
    rows = list(product(study.sweep, arm_groups(study)))
    figure, axes = task_grid(results, [label(metric)] * len(rows), study.tasks, 0.8)
    for (key, arms), row in zip(rows, axes, strict=True):
        for task, ax in zip(study.tasks, row, strict=True):
            _panel(ax, results, task, key, arms, metric)
    legend(figure, arm_keys(study, study.all_arms) | FLAT_KEY)
    return figure


FIGURES = {
    "sweep": Drawing(
        sweep,
        "Final error against each swept key",
        "final_summary.parquet",
        f"One key varies in each row, with its values evenly spaced, and the others stay as written below. {BARS} "
        f"{FLAT} A point that is over 30 times the panel's median lies above it.",
        {"experiment": "sweep", "metric": ["value_error", "bellman_error"]},
    ),
}
