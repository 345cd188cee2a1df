"""Compare the constant arm with other projections of the same total radius, and with the linearised network."""

from collections.abc import Iterator
from itertools import product

from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.study.cells import Cell, focus_setting, slug, sources
from neural_td.study.experiment import Experiment

CENTRED = "values centred"


def cells(study: StudyConfig) -> Iterator[Cell]:
    """Run each baseline at each width. All but `plain decay` have the constant arm's total radius."""
    for source, width in product(sources(study), study.widths):
        constant = focus_setting(study, source.task, Arm(), width)
        layers, neurons = study.focus[0], study.focus[0] * width
        arms = {
            "constant": constant,
            "plain decay": constant.changed(radius=study.radius / width**0.5),
            "per layer": constant.changed(projection="layer_ball", radius=study.radius / layers**0.5),
            "per neuron": constant.changed(projection="neuron_ball", radius=study.radius / neurons**0.5),
            "linearised": constant.changed(linearised=True),
        }
        for name, setting in arms.items():
            yield Cell("baselines", "", source, name, setting, f"baselines/{slug(source.task)}/width{width}")
    # With the mean value given, what is left to learn is the shape.
    for source, linearised in product(sources(study), (False, True)):
        setting = focus_setting(study, source.task, Arm(), study.focus[1], center_values=True, linearised=linearised)
        arm = "linearised" if linearised else "constant"
        yield Cell("baselines", CENTRED, source, arm, setting, f"baselines/{slug(source.task)}/centred")


EXPERIMENT = Experiment(
    "robustness", cells=cells, tables=("comparison.csv", "pooled_comparison.csv"), figures=("baselines",)
)
