"""A claim, and the rule that turns its interval into a verdict."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from neural_td.analysis.results import ALL_TASKS, Results
from neural_td.analysis.statistics import LEVEL, TIE, Interval, t_quantile, unit_count
from neural_td.analysis.wording import number

UNKNOWN = Interval(np.nan, np.nan, np.nan)
# Of `claims.csv`.
COLUMNS = [
    *("claim", "source", "statistic", "estimate", "ci_low", "ci_high", "verdict", "reason", "rule", "control"),
    *("evidence", "rows", "chapter", "id"),
]


@dataclass(frozen=True)
class Untested:
    """What a measure returns when the test could not have come out either way, with what it found all the same."""

    reason: str
    found: Interval = UNKNOWN
    heading: str = "not tested"


@dataclass(frozen=True)
class Rule:
    """Supported if the whole interval is past `support`; contradicted if it is at or short of `refute`.

    An interval that stays within `tie` of `support` is neither.
    """

    below: bool
    support: float
    refute: float
    tie: float | None = None

    def is_tie(self, low: float, high: float) -> bool:
        return self.tie is not None and self.support - self.tie <= low and high <= self.support + self.tie

    def verdict(self, low: float, high: float) -> str:
        if not self.is_tie(low, high):
            if high < self.support if self.below else low > self.support:
                return "supported"
            if low >= self.refute if self.below else high <= self.refute:
                return "contradicted"
        return "inconclusive"

    def __str__(self) -> str:
        side, other = ("below", "above") if self.below else ("above", "below")
        tie = f"; a tie if the whole interval is within {number(self.tie)}" if self.tie else ""
        return f"supported if {side} {number(self.support)}; contradicted if at or {other} {number(self.refute)}{tie}"


def below(support: float, refute: float | None = None) -> Rule:
    return Rule(True, support, support if refute is None else refute)


def above(support: float, refute: float | None = None) -> Rule:
    return Rule(False, support, support if refute is None else refute)


# For a ratio of errors.
LOWER, HIGHER = Rule(True, 1, 1, TIE), Rule(False, 1, 1, TIE)
# The bounds hide constants and logarithms, so a slope of -1/2 is tested by the thirds of the way from it to 0.
INVERSE_ROOT = below(-1 / 3, -1 / 6)


@dataclass(frozen=True)
class Claim:
    text: str
    source: str  # the place in the paper, or "ours"
    statistic: str
    rule: Rule
    measure: Callable[[Results], Interval | Untested]
    # A case in which real runs get the opposite verdict from this rule, so that it is a test. The suite runs it.
    control: str = ""
    evidence: str = ""  # the id of the figure or table in the report that shows it


def interval_of(rows: pd.DataFrame, column: str = "estimate") -> Interval:
    """The first row's. A control compares an arm with itself, and so says nothing."""
    if rows.empty or rows.iloc[0].get("outcome") in ("control", "unmeasured"):
        return UNKNOWN
    return Interval(*rows.iloc[0][[column, "ci_low", "ci_high"]])


def largest(rows: pd.DataFrame, column: str) -> Interval:
    """An interval for the largest of several quantities, from their t intervals.

    The highest of many lower ends is too high, so each is first widened to hold for all at once (Bonferroni). The
    upper end needs no such care, and is missing if one of the quantities has no interval.
    """
    if rows.empty:
        return UNKNOWN
    estimates, lows = rows[column], rows["ci_low"]
    units = unit_count(rows).max()
    wider = t_quantile(units, LEVEL / len(rows)) / t_quantile(units)
    lows = estimates * (lows / estimates) ** wider if column == "ratio" else estimates + (lows - estimates) * wider
    return Interval(estimates.max(), lows.max(), rows["ci_high"].max(skipna=False))


def exact(value: Any) -> Interval:
    return Interval(value, value, value)


def pooled(
    experiment: str, arm: str, metric: str = "value_error", variant: str = ""
) -> Callable[[Results], Interval | Untested]:
    """An arm's ratio to its baseline over all tasks."""

    def measure(results: Results) -> Interval | Untested:
        wanted = {"experiment": experiment, "variant": variant, "arm": arm, "metric": metric}
        baseline = "decaying" if arm == "constant" else "constant"
        rows = results.table("pooled_comparison.csv", task=ALL_TASKS, baseline=baseline, **wanted)
        row = rows.iloc[0]
        reasons = {"control": "the arms are the same", "unmeasured": "there are no true values"}
        reason = reasons.get(row["outcome"], row["no_power"])
        found = interval_of(rows, "ratio")
        return Untested(reason, found) if reason else found

    return measure


def fitted(fit: str, series: str) -> Callable[[Results], Interval]:
    """A row of `theory_fits.csv`."""
    return lambda results: interval_of(results.table("theory_fits.csv", fit=fit, series=series))


def largest_found(experiment: str, **wanted: str) -> Callable[[Results], Interval]:
    """The largest value of an exact quantity, over the seeds and settings of an experiment on chains."""
    return lambda results: exact(results.table(f"theory_{experiment}.csv", **wanted)["largest"].max())


class _Watched:
    """Results that note which rows are read, so that the report can hand a claim's reader just those."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.reads: list[tuple[str, dict[str, Any]]] = []

    def table(self, name: str, **wanted: Any) -> pd.DataFrame:
        read = name, {key: value.item() if isinstance(value, np.generic) else value for key, value in wanted.items()}
        if read not in self.reads:
            self.reads.append(read)
        return self._results.table(name, **wanted)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._results, name)


def judged(claim: Claim, results: Results) -> dict[str, Any]:
    """The claim's row of `claims.csv`.

    `reason` says why it is inconclusive, unless its interval is simply too wide. `rows` says what its measure read.
    """
    watched = _Watched(results)
    found = claim.measure(cast(Results, watched))
    if isinstance(found, Untested):
        verdict, reason = "inconclusive", f"{found.heading}: {found.reason}"
        found = found.found
    else:
        verdict = claim.rule.verdict(found.ci_low, found.ci_high)
        reason = "a tie" if claim.rule.is_tie(found.ci_low, found.ci_high) else ""
    stated = {"claim": claim.text, "source": claim.source, "statistic": claim.statistic}
    judgement = {"verdict": verdict, "reason": reason, "rule": str(claim.rule), "control": claim.control}
    trace = {"evidence": claim.evidence, "rows": json.dumps(watched.reads, ensure_ascii=False)}
    return stated | found._asdict() | judgement | trace
