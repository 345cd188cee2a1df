"""Repeat the long runs at the output scale of §2.4, which is the network of Theorem 3.1.

There V is that of Appendix B.2 divided by √m, so the step sizes that are tried are m times as large. The choices are
those of the long runs, whose runs give the other scale's half of each table.
"""

from collections.abc import Iterator

from neural_td.config import StudyConfig
from neural_td.experiments import long
from neural_td.study.cells import Search
from neural_td.study.experiment import Experiment

_REPEATS = 12


def searches(study: StudyConfig) -> Iterator[Search]:
    """One search for each task and policy. At infinite width this network cannot move within any ball."""
    for source, name, settings in long.replicates(study):
        literal = [setting.changed(scaling="literal") for setting in settings]
        yield Search("scales", source, literal, _REPEATS, f"scales/{name}", EXPERIMENT.design)


EXPERIMENT = Experiment(
    "long_runs",
    searches=searches,
    reported_variant="",
    tables=("long_scales.csv", "long_scale_ratios.csv"),
    figures=("long_scales",),
    design=long.EXPERIMENT.design,
)
