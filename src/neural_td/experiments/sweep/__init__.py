"""Repeat the study's grid at every combination of the values in `sweep`."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.study.cells import Cell, arm_setting, own_job, slug, sources
from neural_td.study.experiment import Experiment


def written(value: Any) -> str:
    """Write a value as a config file would."""
    return (
        str(value).lower() if isinstance(value, bool) else f"{value:.12g}" if isinstance(value, float) else str(value)
    )


def variant_of(point: dict[str, Any]) -> str:
    """The name of a point of the sweep, such as "gamma 0.9, radius 2"."""
    return ", ".join(f"{key} {written(value)}" for key, value in point.items())


def _arm_at(point: dict[str, Any], name: str, arm: Arm) -> Arm:
    """The arm at one point of the sweep.

    A swept value replaces the arm's own, and is not tuned. An arm keeps a radius of its own.
    """
    settings = {key.rpartition(".")[2]: value for key, value in point.items() if key.rpartition(".")[0] == name}
    stepping = {key: point[key] for key in ("step_size", "step_schedule", "sampling") if key in point}
    tune = {key: factor for key, factor in arm.tune.items() if key not in point and key not in settings}
    return arm.model_copy(update={"settings": arm.settings | settings, "tune": tune} | stepping)


def cells(study: StudyConfig) -> Iterator[Cell]:
    """Run every arm at every point. A job holds all points, so the number of jobs does not grow with the sweep."""
    for source, values in product(sources(study), product(*study.sweep.values())):
        point = dict(zip(study.sweep, values, strict=True))
        changed = study.model_copy(
            update={key: value for key, value in point.items() if key in StudyConfig.model_fields}
        )
        depths, widths = ([point[key]] if key in point else getattr(study, f"{key}s") for key in ("depth", "width"))
        for depth, width, (name, arm) in product(depths, widths, study.all_arms.items()):
            setting = arm_setting(changed, source.task, _arm_at(point, name, arm), depth, width)
            setting = setting.changed(steps=point.get("steps", setting.objective.steps))
            job = own_job(f"sweep/{slug(source.task)}/depth{depth}-width{width}", name, arm)
            yield Cell("sweep", variant_of(point), source, name, setting, job, tuple(point.items()))


EXPERIMENT = Experiment(
    "sweep", cells=cells, tables=("comparison.csv", "pooled_comparison.csv", "sweep.tex"), figures=("sweep",)
)
