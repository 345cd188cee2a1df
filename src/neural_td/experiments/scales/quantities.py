"""The quantities of `long_scale_ratios.csv` that several parts read, and the exponent that follows from one."""

import math

from neural_td.analysis.claims import interval_of
from neural_td.analysis.results import ALL_TASKS, Results
from neural_td.analysis.statistics import Interval

NO_BALL, IN_BALL = "error ÷ best constant", "error in the constant ball ÷ best constant"
TIME_AVERAGE = "time-averaged 𝒩 at a constant step ÷ best constant"
GROWTH = "needed radius per doubling"


def exponent(results: Results, scaling: str) -> Interval | None:
    """The exponent p in `needed radius ∝ m^p` over all tasks, or None if none was learned at every width."""
    rows = results.table("long_scale_ratios.csv", task=ALL_TASKS, scaling=scaling, quantity=GROWTH)
    return None if rows.empty else Interval(*map(math.log2, interval_of(rows, "ratio")))


def counted_tasks(results: Results, scaling: str) -> list[str]:
    """The tasks that this exponent is over: those on which every seed found its needed radii."""
    rows = results.table("long_scale_ratios.csv", scaling=scaling, quantity=GROWTH, learned=True)
    return [task for task in results.study.long_tasks if task in set(rows["task"])]
