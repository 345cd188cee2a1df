"""The study's grid again, at every point of the product of `sweep`."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.study.cells import Cell, arm_setting, own_job, slug, sources
from neural_td.study.experiment import Experiment


def written(value: Any) -> str:
    """As a config would have it."""
    return (
        str(value).lower() if isinstance(value, bool) else f"{value:.12g}" if isinstance(value, float) else str(value)
    )


def variant_of(point: dict[str, Any]) -> str:
    return ", ".join(f"{key} {written(value)}" for key, value in point.items())


def _arm_at(point: dict[str, Any], name: str, arm: Arm) -> Arm:
    """A swept value takes the place of the arm's own, and of tuning it. An arm keeps a radius of its own."""
    settings = {key.rpartition(".")[2]: value for key, value in point.items() if key.rpartition(".")[0] == name}
    stepping = {key: point[key] for key in ("step_size", "step_schedule", "sampling") if key in point}
    tune = {key: factor for key, factor in arm.tune.items() if key not in point and key not in settings}
    return arm.model_copy(update={"settings": arm.settings | settings, "tune": tune} | stepping)


def cells(study: StudyConfig) -> Iterator[Cell]:
    """A job holds every point, so the number of jobs does not grow with the sweep."""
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
