"""Ask, on the long runs' added problem, when it matters that the network is not linear in its weights.

Without a ball, the long runs' networks meet their linearisations and LSTD on their gradients. In a fixed ball, TD meets
a fit to the true values. LSTD and that fit tell a lack of capacity from slow learning.
"""

import math
from collections.abc import Iterator

from neural_td.config import StudyConfig
from neural_td.experiments import long
from neural_td.study.cells import Search
from neural_td.study.experiment import Experiment

_REPEATS = 70
LINEARISED, LSTD, IN_BALL, BEST_FIT = "linearised", "LSTD on gradients", "TD in the ball", "best fit in the ball"
NETWORK, LONGER_FIT = "network", "best fit, with more steps"


def searches(study: StudyConfig) -> Iterator[Search]:
    """One search for each draw of the problem's data, on the first of its seeds if there are several draws."""
    seeds = 1 if len(study.policy_numbers) > 1 else study.long_runs.seeds
    for source, name, settings in long.replicates(study):
        if source.task in study.added_problem:
            first = [each.changed(seeds=seeds, log_every=each.objective.steps) for each in settings]
            widths = [*first, first[0].changed(width=math.inf)]
            yield Search("capacity", source, widths, _REPEATS, f"capacity/{name}", EXPERIMENT.design)


EXPERIMENT = Experiment(
    "long_runs",
    searches=searches,
    reported_variant="",
    tables=("long_capacity.csv",),
    figures=("long_capacity",),
    design={key: long.EXPERIMENT.design[key] for key in ("step_sizes", "first_step_size", "longer", "middle_width")}
    | {"tuning_seeds": 1, "radius": 20.0, "first_inverse_ridge": 16.0},
    is_on=lambda study: bool(study.added_problem),
)
