"""The tables of the smallest adequate radius at each width, and of the exponent p in `that radius ∝ m^-p`."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import geometric_interval, log_slope, mean_interval, standard_error, strata
from neural_td.core.arrays import Floats


class Adequate(NamedTuple):
    """A definition of an adequate radius: one that closes `share` of the gap from the first error to the goal.

    Unless `goal_is_zero`, the goal is the lowest error that any radius, or no projection, reaches at this width.
    """

    metric: str
    share: float
    goal_is_zero: bool = False


def smallest_adequate(radii: Floats, errors: Floats, target: float) -> tuple[float, bool]:
    """The smallest radius whose error reaches the target, interpolated in log radius.

    The second result is true if it lies outside the swept range, whose nearer end is then returned.
    """
    if np.isnan(target):  # a log without returns has no value error
        return np.nan, True
    adequate = np.flatnonzero(errors <= target)
    if len(adequate) == 0 or adequate[0] == 0:
        return float(radii[0 if len(adequate) else -1]), True
    i = adequate[0]
    part = (errors[i - 1] - target) / (errors[i - 1] - errors[i]) if np.isfinite(errors[i - 1]) else 1.0
    return float(radii[i - 1] * (radii[i] / radii[i - 1]) ** part), False


def _needed(sweep: list[Finished], adequate: Adequate) -> Floats:
    """Each seed's smallest adequate radius, and in a second row 1 where that lies outside the swept range.

    `sweep` has rising radii, and ends without a ball.
    """
    radii = np.array([each.cell.setting.algorithm.radius for each in sweep[:-1]])
    first = sweep[0].curve(adequate.metric)[:, 0]
    finals = np.array([each.final(adequate.metric) for each in sweep])  # [radius, seed]
    goals = 0 * first if adequate.goal_is_zero else np.fmin(np.fmin.reduce(finals), first)
    targets = first - adequate.share * (first - goals)
    found = [smallest_adequate(radii, errors, target) for errors, target in zip(finals[:-1].T, targets, strict=True)]
    return np.array(found).T


def tables(evidence: Evidence) -> Tables:
    """Find the needed radii, and fit p to each seed, leaving out capped widths and the infinite one."""
    sweeps: dict[str, dict[Any, list[Finished]]] = defaultdict(lambda: defaultdict(list))
    finite = evidence.of("radius_sweep")
    for each in [*finite, *(each for each in evidence.of("limit") if each.cell.variant == "radius_sweep")]:
        sweeps[each.cell.source.task][each.cell.setting.network.width].append(each)
    needs: list[dict[str, Any]] = []
    exponents = []
    for definition, fields in evidence.design.definitions.items():
        adequate, fits = Adequate(**fields), {}
        for task, by_width in sweeps.items():
            usable = {}
            for width, sweep in by_width.items():
                (radii, is_outside), capped = _needed(sweep, adequate), sweep[0].result.capped
                found = geometric_interval(radii, sweep[0].result.policies).columns()
                found["outside"] = is_outside.mean()
                labels = {"definition": definition, "task": task, "width": width}
                needs.append(labels | found | {"capped": capped} | sweep[0].counts)
                if np.isfinite(width) and not capped and sweep[0].has(adequate.metric):
                    usable[width] = radii, is_outside
            if len(usable) > 1:
                radii, is_outside = np.stack(list(usable.values()), axis=1)  # each [width, seed]
                fits[task] = np.array([0.0 - log_slope(list(usable), each) for each in radii.T]), is_outside.mean()
        for task in [*sweeps, ALL_TASKS]:
            counted = [fit for own, fit in fits.items() if task in (own, ALL_TASKS)]
            slopes, shares = zip(*counted or [(np.full(finite[0].counts["seeds"], np.nan), np.nan)], strict=True)
            samples, outside = strata(slopes, finite[0].result.policies), max(shares)
            p = mean_interval(*samples)
            if not outside <= evidence.design.most_outside:
                p = p._replace(ci_low=np.nan, ci_high=np.nan)
            counts = {"outside": outside} | finite[0].counts | {"units": standard_error(*samples)[1]}
            exponents.append({"definition": definition, "task": task} | p._asdict() | counts)
    return {"needed_radius.csv": pd.DataFrame(needs), "radius_exponent.csv": pd.DataFrame(exponents)}
