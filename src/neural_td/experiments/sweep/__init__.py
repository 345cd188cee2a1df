"""Repeat the study's grid, or the race's setting, at every combination of the values in `sweep`."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.config.tasks import TaskConfig
from neural_td.study.cells import Cell, Source, arm_setting, own_job, race_setting, slug
from neural_td.study.experiment import Experiment

# These take the place of what the task or the race would give.
_OVER_THE_SETTING = ("steps", "gamma", "depth", "scaling", "reward_scale", "center_values")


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


def tasks_of(study: StudyConfig) -> dict[str, TaskConfig]:
    return study.long_tasks if study.sweeps_as_race else study.tasks


def sizes_of(study: StudyConfig) -> dict[str, list[int]]:
    """The depths and the widths at which each point runs, unless they are swept."""
    if study.sweeps_as_race and not study.has_one_size:
        return {"depth": [study.race_sizes.depth], "width": [study.race.width]}
    return {"depth": study.depths, "width": study.widths}


def cells(study: StudyConfig) -> Iterator[Cell]:
    """Run every arm at every point. A job holds all points, so the number of jobs does not grow with the sweep."""
    for (task, entry), values in product(tasks_of(study).items(), product(*study.sweep.values())):
        point = dict(zip(study.sweep, values, strict=True))
        changed = study.model_copy(
            update={key: value for key, value in point.items() if key in StudyConfig.model_fields}
        )
        depths, widths = ([point[key]] if key in point else usual for key, usual in sizes_of(study).items())
        for depth, width, (name, arm) in product(depths, widths, study.all_arms.items()):
            if study.sweeps_as_race:
                setting = race_setting(changed, task, _arm_at(point, name, arm), width)
            else:
                setting = arm_setting(changed, task, _arm_at(point, name, arm), depth, width)
            setting = setting.changed(**{key: point[key] for key in _OVER_THE_SETTING if key in point})
            job = own_job(f"sweep/{slug(task)}/depth{depth}-width{width}", name, arm)
            yield Cell(
                "sweep", variant_of(point), Source(task, entry.stochastic), name, setting, job, tuple(point.items())
            )


EXPERIMENT = Experiment(
    "sweep", cells=cells, tables=("comparison.csv", "pooled_comparison.csv", "sweep.tex"), figures=("sweep",)
)
