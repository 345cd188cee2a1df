"""Find the radius that each width needs, by repeating the same runs at many radii and without projection."""

from collections.abc import Iterator
from itertools import product

from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS, Arm
from neural_td.study.cells import Cell, focus_setting, slug, sources
from neural_td.study.experiment import Experiment


def arms(study: StudyConfig) -> Iterator[tuple[str, Arm]]:
    """The arms of the sweep, with their names: balls of rising radius, and then no projection."""
    for factor in study.robustness.radius_factors:
        yield "ball", Arm().model_copy(update={"radius": study.radius * factor})
    yield "unprojected", PAPER_ARMS["unprojected"]


def cells(study: StudyConfig) -> Iterator[Cell]:
    for source, width, (name, arm) in product(sources(study), study.widths, arms(study)):
        setting = focus_setting(study, source.task, arm, width)
        yield Cell("radius_sweep", "", source, name, setting, f"radius_sweep/{slug(source.task)}/width{width}")


_HEADLINE = "90% of the attainable gain in value error"

EXPERIMENT = Experiment(
    "robustness",
    cells=cells,
    tables=("needed_radius.csv", "radius_exponent.csv"),
    figures=("radius_map", "needed_radius"),
    design={
        "headline": _HEADLINE,
        # The meanings of "adequate", as the fields of `tables.Adequate`.
        "definitions": {
            _HEADLINE: {"metric": "value_error", "share": 0.9},
            "75% of the attainable gain in value error": {"metric": "value_error", "share": 0.75},
            "97% of the attainable gain in value error": {"metric": "value_error", "share": 0.97},
            "90% of the attainable gain in Bellman error": {"metric": "bellman_error", "share": 0.9},
            "half of the first value error": {"metric": "value_error", "share": 0.5, "goal_is_zero": True},
        },
        "most_outside": 0.1,  # with more of its radii than this outside the swept range, p gets no interval
    },
)
