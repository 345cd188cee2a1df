"""A cell is a setting with the labels that the tables give it, and the job that runs it."""

import math
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.config.branches import MOST_KERNEL_HELD_OUT, LongRuns
from neural_td.config.own_parts import BUILT_IN_NETWORKS
from neural_td.core.activations import IDENTITY
from neural_td.core.settings import PAPERS_NETWORK, Setting

_FROM_THE_STUDY = (
    *("scaling", "gamma", "sampling", "step_size", "step_schedule", "reward_scale", "center_values"),
    *("first_seed", "seeds", "first_policy", "metrics", "tuning_goal"),
)


def slug(name: str) -> str:
    """A name as one safe part of a path. Different names give different slugs."""
    return quote(name, safe="").replace("~", "%7E").replace("%", "+")


def policy_name(task: str, policy: int) -> str:
    """The file name of a task's policy. No slug has a `~`, so names never collide."""
    return f"{slug(task)}~{policy}" if policy else slug(task)


@dataclass(frozen=True)
class Source:
    """Where data come from: a task's policies, acting greedily or stochastically."""

    task: str
    stochastic: bool

    def trajectories(self, policy: int = 0) -> str:
        """The file name of one policy's trajectories."""
        return f"{policy_name(self.task, policy)}/{'stochastic' if self.stochastic else 'greedy'}"


@dataclass(frozen=True)
class Cell:
    """One arm's runs on one task and size of network."""

    experiment: str
    variant: str  # what sets it apart within the experiment, beyond task, arm, depth and width
    source: Source
    arm: str
    setting: Setting
    job: str
    swept: tuple[tuple[str, Any], ...] = ()  # its value of each swept key
    shared_out: bool = False  # whether its runs are shared out over several jobs

    @property
    def jobs(self) -> dict[str, Setting]:
        """The jobs that run it, each with its part of the setting."""
        if not self.shared_out:
            return {self.job: self.setting}
        parts = range(self.setting.replicates.part_count)
        return {f"{self.job}~part{part}": self.setting.changed(part=part) for part in parts}


@dataclass(frozen=True)
class Search:
    """A job whose later settings follow from its earlier results. Its experiment's `search.py` makes its cells."""

    experiment: str
    source: Source
    settings: list[Setting]  # where it starts from
    repeats: int  # about how often it runs each, for estimates of its cost
    job: str
    design: dict[str, Any]  # its experiment's fixed choices


def sources(study: StudyConfig) -> list[Source]:
    """The source of each task, acting as the config says."""
    return [Source(task, entry.stochastic) for task, entry in study.tasks.items()]


def arm_setting(study: StudyConfig, task: str, arm: Arm, depth: int, width: float) -> Setting:
    """The main experiment's setting for an arm."""
    linear = study.network == "linear"
    depth, width = (1, 1) if study.has_one_size else (depth, width)
    own: dict[str, Any] = {
        "scale_inputs": study.scales_inputs,
        "activation": IDENTITY if linear else study.activation,
        "network": PAPERS_NETWORK if linear else study.network,  # a linear one is a single neuron of the paper's
        "depth": depth,
        "width": width,
        "projection": arm.projection,
        "radius": None if arm.projection == "none" else study.radius_of(arm, width),
        "steps": study.all_tasks[task].steps,
        "log_every": study.all_tasks[task].log_every,
        "held_out_steps": study.all_tasks[task].held_out_steps,
        "policies": len(study.policy_numbers),
        "method": arm.method,
        "settings": arm.settings,
        "optimizer": arm.optimizer,
        "tune": arm.tune,
        "tuning_trials": study.tuning_trials if arm.tune else 0,
    }
    task_rows = study.all_tasks[task].path_steps
    if any(sizes.path_steps > task_rows for sizes in study.long_sizes) and task not in study.classic_tasks:
        own["path_steps"] = task_rows  # more rows are collected, for the long runs alone
    own |= arm.model_dump(include={"step_size", "step_schedule", "sampling"}, exclude_none=True)
    return Setting.of(**{key: getattr(study, key) for key in _FROM_THE_STUDY} | own)


def own_job(job: str, name: str, arm: Arm) -> str:
    """The name of an arm's job. An arm that names a method runs apart, so that editing it reruns no other arm."""
    return f"{job}~{slug(name)}" if arm.method else job


def long_setting(study: StudyConfig, task: str, arm: Arm, sizes: LongRuns, width: int) -> Setting:
    """An arm's setting in long runs. It keeps its own sampling and step sizes, if it has any."""
    return arm_setting(study, task, arm, sizes.depth, width).changed(
        scaling="ntk",
        gamma=sizes.gamma,
        sampling=arm.sampling or "iid",
        step_schedule=arm.step_schedule or "linear_decay",
        step_size=arm.step_size or (1.0 if study.network in BUILT_IN_NETWORKS else study.step_size),  # tuning's start
        steps=sizes.steps,
        log_every=math.ceil(sizes.steps / 5),
        path_steps=sizes.path_steps,
        held_out_steps=min(study.all_tasks[task].held_out_steps, MOST_KERNEL_HELD_OUT),
        reward_scale=1.0,
        center_values=not study.has_one_size,  # its features may not hold a constant
        standardise_values=True,
    )


def race_setting(study: StudyConfig, task: str, arm: Arm, width: int | None = None) -> Setting:
    """An arm's setting in the race, with all policies' seeds."""
    sizes = study.race_sizes
    setting = long_setting(study, task, arm, sizes, width or study.race.width)
    log_every = study.race.log_every or math.ceil(sizes.steps / 10)
    seeds = len(study.policy_numbers) * sizes.seeds
    return setting.changed(seeds=seeds, log_every=log_every, gamma=study.race_gamma(task))


def focus_setting(study: StudyConfig, task: str, arm: Arm, width: int, **changes: Any) -> Setting:
    """An arm's setting in the robustness chapter: at its depth, on its seeds, measured only at the start and end."""
    seeds = len(study.seeds_of(study.robustness))
    setting = arm_setting(study, task, arm, study.focus[0], width).changed(seeds=seeds, **changes)
    return setting.changed(log_every=setting.objective.steps)


def with_step_size(study: StudyConfig, task: str) -> StudyConfig:
    """Copy the study, with a step of 1/√T written as a constant one, so that it can be varied."""
    if study.step_schedule != "inverse_sqrt_horizon":
        return study
    return study.model_copy(update={"step_schedule": "constant", "step_size": study.tasks[task].steps ** -0.5})
