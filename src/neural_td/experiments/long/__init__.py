"""Compare constant and decaying radii in runs long enough to learn the values, from narrow to infinite width.

Each policy is a replicate of the whole procedure: one job chooses its step sizes and its starting radius, on seeds and
episodes that are not reported, and then makes the reported runs.
"""

import math
from collections.abc import Iterator

from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS
from neural_td.core.settings import Setting
from neural_td.study.cells import Search, Source, long_setting, policy_name
from neural_td.study.experiment import Experiment

_REPEATS = 18
# At the tasks' 0.99, so few noisy rows could not even fix the mean value.
_PROBLEM_GAMMA = 0.9


def replicates(study: StudyConfig) -> Iterator[tuple[Source, str, list[Setting]]]:
    """Yield each task's policies: the source, the policy's file name, and its unprojected setting at every width."""
    sizes = study.long_runs
    for name, task in study.long_run_tasks.items():
        for place, policy in enumerate(study.policy_numbers):
            narrowest = long_setting(study, name, PAPER_ARMS["unprojected"], sizes, sizes.widths[0]).changed(
                gamma=_PROBLEM_GAMMA if name in study.added_problem else sizes.gamma,
                first_seed=study.first_seed + place * sizes.seeds,
                seeds=sizes.seeds,
                first_policy=policy,
                policies=1,
            )
            settings = [narrowest.changed(width=width) for width in sizes.widths]
            yield Source(name, task.stochastic), policy_name(name, policy), settings


def searches(study: StudyConfig) -> Iterator[Search]:
    """One search for each task and policy, which goes on to the infinite width."""
    for source, name, finite in replicates(study):
        settings = [*finite, finite[0].changed(width=math.inf)]
        yield Search("long", source, settings, _REPEATS, f"long/{name}", EXPERIMENT.design)


EXPERIMENT = Experiment(
    "long_runs",
    searches=searches,
    reported_variant="",
    tables=(
        *("long_errors.csv", "long_radius.csv", "long_ratios.csv", "long_episode.parquet"),
        *("comparison.csv", "pooled_comparison.csv", "policy_ratios.csv"),
    ),
    figures=("result", "long_width", "long_radius"),
    design={
        "step_sizes": [2.0**power for power in range(-10, 11)],  # under `literal`, times the width
        "first_step_size": 1.0,  # the search starts here
        "tuning_seeds": 3,  # on which a step size is chosen
        "starting_seeds": 9,  # on which the starting radius is chosen
        "radius_factors": [0.25, 0.5, 1.0, 1.5],  # of the starting radius
        "adequate": 0.9,  # of the gain over the best constant prediction that every width reaches
        "precision": 0.05,  # of a needed radius
        "longer": 4,  # times the steps, in a check of whether the middle and the infinite network were only slow
        "middle_width": 100,  # §4
        "constant_step": 0.5,  # of the tuned first step, and so that run's mean step, in the run at a constant step
        "constant_step_checkpoints": 50,
        "problem_gamma": _PROBLEM_GAMMA,
    },
)
