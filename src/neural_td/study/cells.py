"""A cell is a setting with the labels that the tables give it, and the job that runs it."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import quote

from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.config.branches import MOST_KERNEL_HELD_OUT, LongRuns
from neural_td.study.settings import Setting, as_json


def slug(name: str) -> str:
    """A name as one safe part of a path. Different names give different slugs."""
    return quote(name, safe="").replace("~", "%7E").replace("%", "+")


def policy_name(task: str, policy: int) -> str:
    """No slug has a `~`."""
    return f"{slug(task)}~{policy}" if policy else slug(task)


@dataclass(frozen=True)
class Source:
    """A task's policies, acting in one way."""

    task: str
    stochastic: bool

    def trajectories(self, policy: int = 0) -> str:
        """The name of one policy's."""
        return f"{policy_name(self.task, policy)}/{'stochastic' if self.stochastic else 'greedy'}"


@dataclass(frozen=True)
class Cell:
    experiment: str
    variant: str  # what sets it apart within the experiment, beyond task, arm, depth and width
    source: Source
    arm: str
    setting: Setting
    job: str
    swept: tuple[tuple[str, Any], ...] = ()  # its value of each swept key


@dataclass(frozen=True)
class Search:
    """A job whose later settings follow from its earlier results. Its experiment's `search.py` makes its cells."""

    experiment: str
    source: Source
    settings: list[Setting]  # where it starts from
    repeats: int  # about how often it runs each, for estimates of its cost
    job: str


def sources(study: StudyConfig) -> list[Source]:
    """Each task's trajectories, as it is configured."""
    return [Source(task, entry.stochastic) for task, entry in study.tasks.items()]


def arm_setting(study: StudyConfig, task: str, arm: Arm, depth: int, width: float) -> Setting:
    """The main experiment's setting for an arm."""
    own: dict[str, Any] = {
        "depth": depth,
        "width": width,
        "projection": arm.projection,
        "radius": None if arm.projection == "none" else study.radius_of(arm, width),
        "steps": study.all_tasks[task].steps,
        "log_every": study.all_tasks[task].log_every,
        "held_out_steps": study.all_tasks[task].held_out_steps,
        "policies": len(study.policy_numbers),
        "method": arm.method,
        "settings": as_json(arm.settings),
        "tune": as_json(arm.tune),
        "tuning_trials": study.tuning_trials if arm.tune else 0,
    }
    own |= arm.model_dump(include={"step_size", "step_schedule", "sampling"}, exclude_none=True)
    shared = {f.name: getattr(study, f.name) for f in fields(Setting) if f.name in StudyConfig.model_fields}
    return Setting(**shared | own)


def own_job(job: str, name: str, arm: Arm) -> str:
    """An arm with a method has jobs to itself, so that editing its file reruns no other arm."""
    return f"{job}~{slug(name)}" if arm.method else job


def long_setting(study: StudyConfig, task: str, arm: Arm, sizes: LongRuns, width: int) -> Setting:
    """An arm where a value function is really learned. It keeps its own way of sampling and stepping, if it has one."""
    return replace(
        arm_setting(study, task, arm, sizes.depth, width),
        scaling="ntk",
        gamma=sizes.gamma,
        sampling=arm.sampling or "iid",
        step_schedule=arm.step_schedule or "linear_decay",
        step_size=arm.step_size or 1.0,  # where its tuning starts
        steps=sizes.steps,
        log_every=math.ceil(sizes.steps / 5),
        path_steps=sizes.path_steps,
        held_out_steps=min(study.all_tasks[task].held_out_steps, MOST_KERNEL_HELD_OUT),
        reward_scale=1.0,
        center_values=True,
        standardise_values=True,
    )


def focus_setting(study: StudyConfig, task: str, arm: Arm, width: int, **changes: Any) -> Setting:
    """An arm at the focus depth, on the robustness chapter's seeds, measured at the start and the end alone."""
    seeds = len(study.seeds_of(study.robustness))
    setting = replace(arm_setting(study, task, arm, study.focus[0], width), seeds=seeds, **changes)
    return replace(setting, log_every=setting.steps)


def with_step_size(study: StudyConfig, task: str) -> StudyConfig:
    """The same study, with a step of 1/√T written as a constant one, so that it can be varied."""
    if study.step_schedule != "inverse_sqrt_horizon":
        return study
    return study.model_copy(update={"step_schedule": "constant", "step_size": study.tasks[task].steps ** -0.5})
