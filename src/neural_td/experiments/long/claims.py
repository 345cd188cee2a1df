"""The paper's claims, and ours, on runs that learn a value function."""

import math
from functools import partial

import pandas as pd

from neural_td.analysis.claims import LOWER, Claim, Untested, above, below, interval_of, largest, pooled
from neural_td.analysis.results import ALL_TASKS, Results
from neural_td.analysis.statistics import Interval
from neural_td.experiments.long import EXPERIMENT
from neural_td.experiments.long.needed import middle_width

_NOTHING_LEARNED = Untested("on no task does every width beat a flat prediction")


def _ratios(results: Results, **wanted: object) -> pd.DataFrame:
    """Read the paired ratios between widths from `long_ratios.csv`, on the tasks whose values were learned."""
    return results.table("long_ratios.csv", learned=True, **wanted)


def _middle(results: Results) -> float:
    return middle_width(results.study.long_runs.widths, results.designs["long"])


def _unless_diverged(results: Results, widths: list[float], found: Interval) -> Interval | Untested:
    """Return `found`, but as untested if an unprojected run at these widths diverged, which leaves it no error."""
    tasks = list(results.study.long_tasks)
    runs = results.table("long_errors.csv", task=tasks, arm="unprojected", metric="value_error", width=widths)
    count = runs["diverged"].sum()
    return Untested(f"{count} of {runs['seeds'].sum()} runs diverged", found, "no ratio") if count else found


def _worst_fit(results: Results) -> Interval | Untested:
    """The middle width's value error ÷ the best constant prediction's, on the task where that is largest."""
    middle = _middle(results)
    wanted = {"task": list(results.study.long_tasks), "quantity": "error ÷ best constant", "width": middle}
    rows = results.table("long_ratios.csv", varies=True, **wanted)
    if rows.empty:
        return Untested("on no task do the values vary")
    return _unless_diverged(results, [middle], largest(rows, "ratio"))


def _middle_against(name: str, results: Results) -> Interval | Untested:
    """The value error of the middle width ÷ that of the "infinite" or the "narrowest" network."""
    middle = _middle(results)
    other = math.inf if name == "infinite" else results.study.long_runs.widths[0]
    if middle == other:
        return Untested("no network is narrower than the middle one")
    rows = _ratios(results, task=ALL_TASKS, width=middle, quantity=f"error ÷ {name}")
    return _NOTHING_LEARNED if rows.empty else _unless_diverged(results, [middle, other], interval_of(rows, "ratio"))


def _slope(results: Results) -> Interval | Untested:
    """The log-log slope of the needed radius against width."""
    rows = _ratios(results, task=ALL_TASKS, quantity="needed radius per doubling")
    return _NOTHING_LEARNED if rows.empty else Interval(*map(math.log2, interval_of(rows, "ratio")))


def _gap_to_the_limit(results: Results) -> Interval | Untested:
    """The factor by which the needed radii of the widest and the infinite network differ, on the worst task.

    It is the larger of their ratio and its inverse.
    """
    tasks, widest = list(results.study.long_tasks), results.study.long_runs.widths[-1]
    rows = _ratios(results, task=tasks, quantity="needed radius ÷ infinite", width=widest)
    inverse = rows.assign(ratio=1 / rows["ratio"], ci_low=1 / rows["ci_high"], ci_high=1 / rows["ci_low"])
    return _NOTHING_LEARNED if rows.empty else largest(pd.concat([rows, inverse]), "ratio")


def _beats(metric: str, name: str, source: str) -> Claim:
    """The claim that a constant radius ends lower than a decaying one on a metric."""
    return Claim(
        f"In long runs, a constant radius beats a decaying one on {name}",
        source,
        f"final {name}, constant ÷ decaying, from a radius that is just adequate at the narrowest width",
        LOWER,
        pooled("long", "constant", metric),
        control="a decaying ball that is the larger one",
        evidence="long-ratios",
    )


def _middle_beats(other: str, text: str, source: str, statistic: str) -> Claim:
    """The claim that the middle width has a lower value error than the `other`: "infinite" or "narrowest"."""
    control = "runs in which the middle width has ten times the steps of the others, and a fifth"
    return Claim(text, source, statistic, LOWER, partial(_middle_against, other), control, evidence="long-middle")


_MIDDLE = f"the width nearest {EXPERIMENT.design['middle_width']}"
CLAIMS = {
    "long_bellman": _beats("bellman_error", "Bellman error", "§5"),
    "long_value": _beats("value_error", "true value error", "ours"),
    "long_shape": _beats("shape_error", "shape error", "ours"),
    "good_fit": Claim(
        "Widths near 100 approximate well on the benchmarks",
        "§4",
        f"true value error ÷ the best flat prediction's, without a ball, at {_MIDDLE}, on the worst task; "
        "the thresholds are ours: 0.316 explains 90% of the values' variance, and 0.5 explains 75%",
        below(0.1**0.5, 0.5),
        _worst_fit,
        control="smooth values, and values too rough to learn",
        evidence="long-errors",
    ),
    "middle": _middle_beats(
        "infinite",
        "A middle width beats the infinite network",
        "§4",
        f"true value error without a ball at {_MIDDLE}, ÷ that at infinite width",
    ),
    "narrow": _middle_beats(
        "narrowest",
        "A middle width also beats a narrow one",
        "ours",
        f"true value error without a ball at {_MIDDLE}, ÷ that at the narrowest",
    ),
    "no_decay": Claim(
        "The needed radius does not fall as 1/√m",
        "ours",
        "log₂ of the needed radius's factor for each doubling of the width, where 1/√m gives −0.5",
        above(-1 / 6, -1 / 3),
        _slope,
        control="values that shrink as 1/m",
        evidence="long-needed",
    ),
    "limit": Claim(
        "The widest network needs about the radius of the infinite one",
        "ours",
        "the factor by which their needed radii differ, on the task where it is largest",
        below(1.5, 2),
        _gap_to_the_limit,
        control="values that are three times as large for the infinite network",
        evidence="long-needed",
    ),
}
