"""The comparison of two arms, seed by seed at the last step. It reads the table of runs, for a study's tables and for
`Study.compare` alike.

An `outcome` is `lower` or `higher`, for the arm's error against the baseline's, or else says why it is neither:
`undecided`, `tie`, `untested` (see `no_power`), `control` (the arms are the same) or `unmeasured` (no true values, or
a metric that needs weights which a method does not show).
"""

import json
import math
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.divergence import capped, limited_log_ratios
from neural_td.analysis.results import ALL_TASKS
from neural_td.analysis.statistics import (
    LEVEL,
    TIE,
    counts,
    holm,
    log_ratios,
    ratio_test,
    standard_error,
    strata,
    variance_split,
)
from neural_td.analysis.truth import at_least_resolution
from neural_td.core.arrays import Flags, Floats
from neural_td.core.metrics import METRICS, flat_or_one, leading_error, metric_named
from neural_td.core.settings import RUN_FIELDS
from neural_td.methods.interface import measures
from neural_td.tasks.truth import REPEATED

COMPARED_METRICS = [name for name, metric in METRICS.items() if metric.compared]
# Holm's correction covers the cells that answer one question.
FAMILY = ["experiment", "arm", "baseline", "metric"]
CELL = ["experiment", "variant", "task", "depth", "width"]
_PAPERS = ("constant", "decaying")

_Runs = dict[str, Any]  # one arm's runs in one cell: an array for each column


@dataclass(frozen=True)
class Pair:
    """Two arms' runs in one cell, on the same seeds. `swept` is the cell's value of each swept key."""

    arm: _Runs
    baseline: _Runs
    swept: dict[str, Any]

    @property
    def control(self) -> bool:
        """Whether the two arms have the same setting, so that the cell is evidence for neither."""
        return np.array_equal(self.arm["setting"], self.baseline["setting"])

    @cached_property
    def labels(self) -> dict[str, Any]:
        labels = {key: self.arm[key][0] for key in (*CELL, "arm")} | self.swept
        labels |= {"radius": labels["base_radius"]} if "base_radius" in labels else {}
        if labels["width"] == math.inf and not labels["variant"]:  # a decaying ball is a point there: pool it apart
            labels["variant"] = "infinite width"
        return labels | {"baseline": self.baseline["arm"][0]}

    @cached_property
    def metrics(self) -> list[str]:
        """The errors that its runs have a column for, a user's among them."""
        own = json.loads(self.arm["metrics"][0]) if "metrics" in self.arm else ()
        return [name for name in (*COMPARED_METRICS, *own) if name in self.arm]

    def has(self, metric: str) -> bool:
        """Whether both arms measure a metric."""
        needs = metric_named(metric)
        possible = metric in self.arm and (self.arm["has_true_values"].all() or not needs.needs_true_values)
        if possible and needs.needs_projection:
            possible = np.isfinite([self.arm[metric], self.baseline[metric]]).any()
        return bool(possible and all(measures(runs["engine"][0], metric) for runs in (self.arm, self.baseline)))

    @property
    def is_flat(self) -> bool:
        """Whether the task's values are one constant, so that there is no shape to learn."""
        return bool(np.all(self.arm.get("flat", False)))

    def _errors(self, metric: str) -> list[Floats]:
        """Each arm's error per seed, no lower than the true values can resolve."""
        both = (self.arm, self.baseline)
        return [at_least_resolution(runs[metric], metric, runs["truth"], runs["truth_error"]) for runs in both]

    def _cap(self, metric: str) -> Floats | None:
        """In a race, the constant prediction's error on each seed's data. None elsewhere, or if that makes no error."""
        cap = self.arm.get(f"constant_{metric}")
        if self.labels["experiment"] != "race" or cap is None or metric == "offset_error" or self.is_flat:
            return None
        return cap if (flat_or_one(cap) == cap).all() else None

    def logs(self, metric: str) -> Floats:
        """The log ratio of each seed, with diverged runs counted as `divergence.py` says."""
        errors, baseline = self._errors(metric)
        if (cap := self._cap(metric)) is not None:
            return log_ratios(capped(errors, cap), capped(baseline, cap))
        return limited_log_ratios(errors, baseline, self.arm["failed"] | self.baseline["failed"])

    def failed(self, side: str, metric: str) -> Flags:
        """Which runs of the "arm" or the "baseline" diverged, or ended so high that their error is limited."""
        runs, cap = getattr(self, side), self._cap(metric)
        return runs["failed"] if cap is None else runs["diverged"] | (runs[metric] > cap)

    @cached_property
    def no_power(self) -> str:
        """Why this cell cannot tell the arms apart, if it cannot."""
        if self.arm["diverged"].all() and self.baseline["diverged"].all():
            return "every run diverged"
        metric = leading_error(self.arm["has_true_values"].all())
        if (cap := self._cap(metric)) is not None and not any((each < cap).any() for each in self._errors(metric)):
            return "neither arm learns"
        same = not any(log_ratios(*self._errors(name)).any() for name in COMPARED_METRICS if self.has(name))
        in_balls = not (self.arm["method"][0] or self.baseline["method"][0])
        lost = [runs["diverged"] for runs in (self.arm, self.baseline)]
        if (lost[0].all() and not lost[1].any()) or (lost[1].all() and not lost[0].any()):
            return ""  # not diverging is a difference, even where neither learns
        reasons = {
            "neither ball binds" if in_balls else "the runs are the same": same and not self.control,
            "neither arm learns": not (self.arm["learned"].any() or self.baseline["learned"].any()),
            "both errors lie within the noise of the true values": all(
                ((runs["truth"] == REPEATED) & (runs["value_error"] <= runs["truth_error"])).all()
                for runs in (self.arm, self.baseline)
            ),
        }
        return " and ".join(reason for reason, holds in reasons.items() if holds)

    def gap(self) -> Floats:
        """The differences in the mean squared offset error and value error, as shares of the larger value error."""
        arm, baseline = (
            np.array([np.mean(runs[metric] ** 2) for metric in ("offset_error", "value_error")])
            for runs in (self.arm, self.baseline)
        )
        return (arm - baseline) / max(arm[1], baseline[1], 1e-300)


def _cells(runs: pd.DataFrame) -> Iterator[dict[str, _Runs]]:
    """Split a table of runs into cells, each with its arms by name."""
    settings = pd.util.hash_pandas_object(runs.filter([*RUN_FIELDS, "tuned"]), index=False)
    runs = runs.assign(setting=settings, diverged=runs["status"] == "diverged", method=runs["method"].fillna(""))
    runs["failed"] = runs["diverged"] | runs["blew_up"]
    columns, cells = {name: runs[name].to_numpy() for name in runs}, defaultdict[Any, Any](dict)
    for (*cell, arm), rows in sorted(runs.groupby([*CELL, "arm"]).indices.items(), key=lambda each: each[1][0]):
        cells[*cell][arm] = {name: column[rows] for name, column in columns.items()}
    yield from cells.values()


def pairs(runs: pd.DataFrame, swept: Sequence[str], baseline: str = "constant", arm: str | None = None) -> list[Pair]:
    """Pair `arm` with the baseline in each cell where both ran on the same seeds.

    Without an arm, pair `constant` with `decaying` as the paper does, and every other arm with the baseline.
    """
    found = []
    for arms in _cells(runs):
        names = [_PAPERS] if set(_PAPERS) <= set(arms) else []
        names += [(name, baseline) for name in arms if name != baseline and {name, baseline} != set(_PAPERS)]
        for one, other in [(arm, baseline)] if arm else names or [(baseline, baseline)]:
            if {one, other} <= set(arms) and np.array_equal(arms[one]["seed"], arms[other]["seed"]):
                found.append(Pair(arms[one], arms[other], {key: arms[one][key][0] for key in swept}))
    return found


def _shared_reason(members: list[Pair]) -> str:
    """Why none of these cells can tell the arms apart, if none can."""
    reasons = [set(pair.no_power.split(" and ")) for pair in members]
    if any(each == {""} for each in reasons):
        return ""
    return " and ".join(sorted(set.intersection(*reasons), reverse=True)) or " or ".join(sorted(set.union(*reasons)))


def _counted(members: list[Pair], metric: str) -> list[Pair]:
    """The cells that count for a metric. A task with no shape to learn is left out of the others' shape error."""
    return [pair for pair in members if not (pair.is_flat and metric == "shape_error")] or members


def _logs_by_task(members: list[Pair], metric: str) -> list[Floats]:
    """Each task's log ratio per seed. Its cells share their seeds, so each seed is averaged over them."""
    by_task = defaultdict(list)
    for pair in _counted(members, metric):
        by_task[pair.labels["task"]].append(pair.logs(metric))
    with np.errstate(invalid="ignore"):
        return [np.mean(each, axis=0) for each in by_task.values()]


def policy_table(compared: list[Pair], metric: str) -> pd.DataFrame:
    """Make a row per task and policy, with that policy's own ratio over the cells that are no control."""
    tested, rows = [pair for pair in compared if not pair.control and pair.has(metric)], []
    for task in dict.fromkeys(pair.labels["task"] for pair in tested):
        own = [pair for pair in tested if pair.labels["task"] == task]
        logs = pd.Series(_logs_by_task(own, metric)[0]).groupby(own[0].arm["policy"]).mean(skipna=False)
        labels = {key: own[0].labels[key] for key in ("experiment", "task", "arm", "baseline")} | {"metric": metric}
        rows += [labels | {"policy": policy, "ratio": np.exp(log)} for policy, log in logs.items()]
    return pd.DataFrame(rows, columns=["experiment", "task", "arm", "baseline", "metric", "policy", "ratio"])


def _run_counts(members: list[Pair], metric: str) -> dict[str, int]:
    """Count each arm's runs in some cells, those that diverged, and those that failed, which includes them."""
    found = {"runs": sum(len(pair.arm["seed"]) for pair in members)}
    for side in ("arm", "baseline"):
        found[f"{side}_diverged"] = sum(int(getattr(pair, side)["diverged"].sum()) for pair in members)
        found[f"{side}_failed"] = sum(int(pair.failed(side, metric).sum()) for pair in members)
    return found


def _compared(members: list[Pair], metric: str) -> dict[str, Any]:
    """Test the ratio over some cells.

    A value error squared is the offset error squared plus the shape error squared, and `offset_share` is the first's
    part in the gap between the arms.
    """
    policies, logs = members[0].arm["policy"], _logs_by_task(members, metric)
    samples = strata(logs, policies)
    row: dict[str, Any] = ratio_test(*samples) | variance_split(
        logs[0] if len(logs) == 1 else logs[0] * np.nan, policies
    )
    row |= {"shape_ratio": np.nan, "offset_share": np.nan}
    if not members[0].has(metric):
        row = dict.fromkeys(row, np.nan)
    elif metric == "value_error" and members[0].has("shape_error"):
        offset, whole = np.sum([pair.gap() for pair in members], axis=0)
        row["shape_ratio"] = ratio_test(*strata(_logs_by_task(members, "shape_error"), policies))["ratio"]
        row["offset_share"] = offset / whole if whole else np.nan
    sizes = counts(policies) | {"units": standard_error(*samples)[1]}
    return {"metric": metric} | row | sizes | {"no_power": _shared_reason(members)} | _run_counts(members, metric)


def outcomes(table: pd.DataFrame, p_values: pd.Series, control: Any) -> Any:
    """The `outcome` of each row of a table of ratios."""
    cases = {
        "unmeasured": ~table["measured"],
        "control": control,
        "untested": table["no_power"] != "",
        "tie": (table["ci_low"] >= 1 - TIE) & (table["ci_high"] <= 1 + TIE),
        "lower": (p_values < LEVEL) & (table["ratio"] < 1),
        "higher": p_values < LEVEL,
    }
    return np.select(list(cases.values()), list(cases), "undecided")


def comparison_table(compared: list[Pair], metrics: Sequence[str] = ()) -> pd.DataFrame:
    """Make a row per cell and metric. Holm's correction counts the cells that are tested, and no control."""
    table = pd.DataFrame(
        pair.labels
        | _compared([pair], metric)
        | {"control": pair.control, "measured": pair.has(metric)}
        | {"capped": pair.arm["capped"].any() or pair.baseline["capped"].any()}
        for pair in compared
        for metric in metrics or pair.metrics
        if metric in pair.arm
    )
    tested = table[~table["control"] & table["measured"]]
    table["p_holm"] = tested.groupby(FAMILY)["p_value"].transform(lambda p: holm(p.to_numpy()))
    table["outcome"] = outcomes(table, table["p_holm"], table["control"])
    return table.drop(columns="measured")


def pooled_table(compared: list[Pair], apart: Container[str] = ()) -> pd.DataFrame:
    """Make a row per metric for the cells of each task together, and for those of all tasks but the ones `apart`."""
    pools: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
    keys = ["experiment", "variant", "task", "arm", "baseline"]
    for pair in compared:
        own = pair.labels["task"]
        for task in [own] if own in apart else [own, ALL_TASKS]:
            pools[tuple((pair.labels | {"task": task})[key] for key in keys)].append(pair)
    rows = []
    for pool, members in pools.items():
        shared = {key: x for key, x in members[0].swept.items() if all(pair.swept[key] == x for pair in members)}
        for metric in members[0].metrics:
            measured = [pair for pair in members if pair.has(metric)]
            tested = _counted([pair for pair in measured if not pair.control], metric)
            found = _compared(tested or members, metric) | {"cells": len(tested), "measured": bool(measured)}
            rows.append(dict(zip(keys, pool, strict=True)) | shared | found)
    table = pd.DataFrame(rows)
    table["outcome"] = outcomes(table, table["p_value"], table["cells"] == 0)
    return table.drop(columns="measured")
