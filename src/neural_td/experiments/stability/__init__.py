"""Test whether TD needs its projection, with large steps at a high discount, on the first task's first policy."""

from collections.abc import Iterator
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS, Arm
from neural_td.study.cells import Cell, arm_setting, slug, sources
from neural_td.study.experiment import Experiment

_CASE: dict[str, Any] = {
    "activation": "elu",
    "scaling": "ntk",
    "gamma": 0.99,
    "step_size": 0.3,
    "step_schedule": "constant",
    "sampling": "iid",
    "reward_scale": 1.0,
    "center_values": False,
}


def cells(study: StudyConfig) -> Iterator[Cell]:
    source, seeds = sources(study)[0], len(study.seeds_of(study.theory))
    for name, arm in {"constant": Arm(radius=20), "unprojected": PAPER_ARMS["unprojected"]}.items():
        setting = arm_setting(study, source.task, arm, 3, study.focus[1]).changed(seeds=seeds, policies=1, **_CASE)
        yield Cell("stability", "", source, name, setting, f"stability/{slug(source.task)}")


EXPERIMENT = Experiment(
    "theory",
    cells=cells,
    tables=("theory_stability.csv", "theory_fits.csv"),
    figures=("stability",),
    design={"runaway_radii": 10},  # a run has run away if it diverges, or ends this many of the ball's radii from θ0
)
