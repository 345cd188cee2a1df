"""Repeat the short runs at infinite width, for the right-hand end of their plots. Each policy gets one seed."""

import math
from collections.abc import Iterator
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS, Arm
from neural_td.config.branches import MOST_KERNEL_HELD_OUT, MOST_KERNEL_ROWS
from neural_td.experiments import radius_sweep
from neural_td.study.cells import Cell, arm_setting, slug, sources
from neural_td.study.experiment import Experiment


def _arms(study: StudyConfig, depth: int) -> Iterator[tuple[str, str, Arm]]:
    """Yield each arm to run at this depth, as the experiment whose plots it extends, its name and the arm."""
    if depth in study.depths:
        yield from (("main", name, arm) for name, arm in PAPER_ARMS.items())
    if study.robustness.enabled and depth == study.focus[0]:
        yield from (("radius_sweep", name, arm) for name, arm in radius_sweep.arms(study))


def cells(study: StudyConfig) -> Iterator[Cell]:
    """Run the arms at infinite width, where that can be done.

    Under the `literal` scaling the infinite network cannot move, and a longer run's kernel would not fit in memory.
    """
    for source in sources(study):
        task = study.tasks[source.task]
        if study.scaling != "ntk" or task.steps > MOST_KERNEL_ROWS:
            continue
        sizes: dict[str, Any] = {
            "seeds": max(2, len(study.policy_numbers)),
            "log_every": task.steps,
            "held_out_steps": min(task.held_out_steps, MOST_KERNEL_HELD_OUT),
        }
        for depth in sorted({*study.depths, study.focus[0]}):
            for variant, name, arm in _arms(study, depth):
                setting = arm_setting(study, source.task, arm, depth, math.inf).changed(**sizes)
                yield Cell("limit", variant, source, name, setting, f"limit/{slug(source.task)}/depth{depth}")


EXPERIMENT = Experiment("long_runs", cells=cells)
