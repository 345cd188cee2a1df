"""A cell is a setting with the labels that the tables give it, and the job that runs it."""

from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import quote

from neural_td.config import Study
from neural_td.config.model import Arm
from neural_td.study.settings import Setting


def slug(name: str) -> str:
    """A name as one safe part of a path. Different names give different slugs."""
    return quote(name, safe="").replace("~", "%7E").replace("%", "+")


@dataclass(frozen=True)
class Source:
    """One set of trajectories."""

    task: str
    stochastic: bool

    @property
    def name(self) -> str:
        return f"{slug(self.task)}/{'stochastic' if self.stochastic else 'greedy'}"


@dataclass(frozen=True)
class Cell:
    experiment: str
    variant: str  # what sets it apart within the experiment, beyond task, arm, depth and width
    source: Source
    arm: str
    setting: Setting
    job: str


def arm_setting(study: Study, task: str, arm: Arm, depth: int, width: int) -> Setting:
    """The main experiment's setting for an arm."""
    own: dict[str, Any] = {
        "depth": depth,
        "width": width,
        "projection": arm.projection,
        "radius": None if arm.projection == "none" else study.radius_of(arm, width),
        "steps": study.tasks[task].steps,
        "log_every": study.tasks[task].log_every,
    }
    shared = {f.name: getattr(study, f.name) for f in fields(Setting) if f.name in Study.model_fields}
    return Setting(**shared | own)


def main_cells(study: Study) -> list[Cell]:
    """The paper's grid. Arms with the same radius share a job, and so their runs."""
    cells = []
    for task, entry in study.tasks.items():
        for depth in study.depths:
            for width in study.widths:
                for name, arm in study.all_arms.items():
                    setting = arm_setting(study, task, arm, depth, width)
                    ball = "unprojected" if setting.radius is None else f"{arm.projection}{setting.radius!r}"
                    job = f"main/{slug(task)}/depth{depth}-width{width}-{ball}"
                    cells.append(Cell("main", "", Source(task, entry.stochastic), name, setting, job))
    return cells
