"""The smallest adequate radius at each width, and the exponent p in `that radius ∝ m^-p`."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import geometric_interval, log_slope, mean_interval
from neural_td.core.arrays import Floats


class Adequate(NamedTuple):
    """A radius is adequate once it has closed `share` of the gap from the first error to the goal."""

    metric: str
    share: float
    goal_is_zero: bool = False  # otherwise the goal is the best that any radius, or none, reaches at this width


def smallest_adequate(radii: Floats, errors: Floats, target: float) -> tuple[float, bool]:
    """Interpolated in log radius, and whether the answer lies outside the range, so that its edge stands in."""
    if np.isnan(target):  # a log without returns has no value error
        return np.nan, True
    adequate = np.flatnonzero(errors <= target)
    if len(adequate) == 0 or adequate[0] == 0:
        return float(radii[0 if len(adequate) else -1]), True
    i = adequate[0]
    part = (errors[i - 1] - target) / (errors[i - 1] - errors[i]) if np.isfinite(errors[i - 1]) else 1.0
    return float(radii[i - 1] * (radii[i] / radii[i - 1]) ** part), False


class _Needed(NamedTuple):
    """An entry per seed."""

    radii: Floats
    outside: Floats  # 1 where the radius lies outside the swept range


def _needed(sweep: list[Finished], adequate: Adequate) -> _Needed:
    """`sweep` has rising radii, and ends without a ball."""
    radii = np.array([each.cell.setting.algorithm.radius for each in sweep[:-1]])
    first = sweep[0].curve(adequate.metric)[:, 0]
    finals = np.array([each.final(adequate.metric) for each in sweep])  # [radius, seed]
    goals = 0 * first if adequate.goal_is_zero else np.fmin(np.fmin.reduce(finals), first)
    targets = first - adequate.share * (first - goals)
    found = [smallest_adequate(radii, errors, target) for errors, target in zip(finals[:-1].T, targets, strict=True)]
    return _Needed(*np.array(found).T)


def _exponents(found: dict[int, _Needed]) -> tuple[Floats, float]:
    """Each seed's p over these widths, and the share of the radii that lie outside."""
    by_seed = np.array([each.radii for each in found.values()]).T
    exponents = np.array([0.0 - log_slope(list(found), radii) for radii in by_seed])
    return exponents, float(np.mean([each.outside for each in found.values()]))


def tables(evidence: Evidence) -> Tables:
    """Each seed gets its own fit, which leaves out capped widths and the infinite one."""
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
                needed, capped = _needed(sweep, adequate), sweep[0].result.capped
                found = geometric_interval(needed.radii, sweep[0].result.policies).columns()
                found["outside"] = needed.outside.mean()
                labels = {"definition": definition, "task": task, "width": width}
                needs.append(labels | found | {"capped": capped} | sweep[0].counts)
                if np.isfinite(width) and not capped and sweep[0].has(adequate.metric):
                    usable[width] = needed
            if len(usable) > 1:
                fits[task] = _exponents(usable)
        if fits:
            slopes, shares = zip(*fits.values(), strict=True)
            fits[ALL_TASKS] = np.mean(slopes, axis=0), max(shares)
        for task in [*sweeps, ALL_TASKS]:
            per_seed, outside = fits.get(task, (np.full(finite[0].counts["seeds"], np.nan), np.nan))
            p = mean_interval(finite[0].by_unit(per_seed))
            if not outside <= evidence.design.most_outside:
                p = p._replace(ci_low=np.nan, ci_high=np.nan)
            counts = {"outside": outside} | finite[0].counts
            exponents.append({"definition": definition, "task": task} | p._asdict() | counts)
    return {"needed_radius.csv": pd.DataFrame(needs), "radius_exponent.csv": pd.DataFrame(exponents)}
