"""Read the exponent p in `needed radius ∝ m^p` from the long runs' tables of ratios, and name the ratios in them."""

import math

import pandas as pd

from neural_td.report.results import ALL_TASKS, Results
from neural_td.report.stats.claims import UNKNOWN, Untested, interval_of
from neural_td.report.stats.statistics import Interval

# The values of the column `quantity` that several modules use.
ERROR_OVER_CONSTANT = "error ÷ best constant"
ERROR_OVER_INFINITE = "error ÷ infinite"
RADIUS_OVER_NARROWEST = "needed radius ÷ narrowest"
GROWTH = "needed radius per doubling"
TARGET_OVER_BEST = "error at the needed radius ÷ that width's best"
TIME_AVERAGE = "time-averaged 𝒩 at a constant step ÷ best constant"

# The result of a claim about needed radii, if no task has them.
NOTHING_LEARNED = Untested("on no task does every width beat a constant prediction")


def growth_for(target_name: str) -> str:
    """The quantity that is `GROWTH` under one of the targets."""
    return f"{GROWTH}, for the target: {target_name}"


def exponent_of(growth: pd.DataFrame) -> Interval | None:
    """The exponent p from a table's row of the quantity `GROWTH`, or None if there is no row."""
    if growth.empty:
        return None
    factor = interval_of(growth, "ratio")
    return Interval(*map(math.log2, factor))


def exponent(results: Results, scaling: str) -> Interval | None:
    """The exponent p over all tasks at one output scale, or None if no task was learned at every width."""
    return exponent_of(results.table("long_scale_ratios.csv", task=ALL_TASKS, scaling=scaling, quantity=GROWTH))


def exponents_by_target(results: Results, scaling: str, task: str) -> dict[str, Interval]:
    """The exponent p on a task under each target, by the target's name. A study of an earlier release has none."""
    rows = results.table("long_scale_ratios.csv", task=task, scaling=scaling)
    prefix = growth_for("")
    exponents = {}
    for quantity, growth in rows.groupby("quantity", sort=False):
        if str(quantity).startswith(prefix):
            exponents[str(quantity).removeprefix(prefix)] = exponent_of(growth) or UNKNOWN
    return exponents


def counted_tasks(results: Results, scaling: str) -> list[str]:
    """The tasks that this exponent is over: those on which every seed found its needed radii."""
    rows = results.table("long_scale_ratios.csv", scaling=scaling, quantity=GROWTH, learned=True)
    return [task for task in results.study.long_tasks if task in set(rows["task"])]
