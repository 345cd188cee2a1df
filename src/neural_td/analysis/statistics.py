"""Confidence intervals and significance tests, over independent units that run along the first axis.

The units are policies where a study has several, since one policy's seeds are correlated, and otherwise seeds.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from neural_td.core.arrays import Floats

LEVEL = 0.05
# Ratios whose whole interval is within this of 1 are a tie.
TIE = 0.01


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval."""

    estimate: Any
    ci_low: Any
    ci_high: Any

    def columns(self, name: str = "mean") -> dict[str, Any]:
        """Return the three values as a table's columns, with the estimate under `name`."""
        return {name: self.estimate, "ci_low": self.ci_low, "ci_high": self.ci_high}


def by_unit(samples: Floats, policies: Any) -> Floats:
    """Average the seeds of each policy. With a single policy, return the seeds' values as they are."""
    numbers = np.unique(policies)
    with np.errstate(invalid="ignore"):
        return np.array([samples[policies == each].mean(axis=0) for each in numbers]) if len(numbers) > 1 else samples


def strata(by_task: Sequence[Floats], policies: Any) -> list[Floats]:
    """Turn each task's values per seed into the independent samples behind a mean over tasks.

    Two tasks' policies have nothing in common but their numbers, so each task is a sample of its own. With a single
    policy the units are seeds, which tasks do share, so each seed is averaged over the tasks.
    """
    with np.errstate(invalid="ignore"):
        several = len(np.unique(policies)) > 1
        return [by_unit(each, policies) for each in by_task] if several else [np.mean(by_task, axis=0)]


def variance_split(samples: Floats, policies: Any) -> dict[str, float]:
    """Estimate the standard deviations between policies and between seeds, by one-way analysis of variance.

    The first is an estimate from few policies, and is 0 where their means differ less than the seeds would make them.
    """
    _, groups, sizes = np.unique(policies, return_inverse=True, return_counts=True)
    count, total = len(sizes), len(samples)
    if not (1 < count < total and np.isfinite(samples).all()):
        return {"policy_sd": np.nan, "seed_sd": np.nan}
    means = np.bincount(groups, samples) / sizes
    within = np.sum((samples - means[groups]) ** 2) / (total - count)
    between = sizes @ (means - samples.mean()) ** 2 / (count - 1)
    typical_size = (total - sizes @ sizes / total) / (count - 1)
    return {"policy_sd": float(np.sqrt(max(between - within, 0) / typical_size)), "seed_sd": float(np.sqrt(within))}


def counts(policies: Any) -> dict[str, int]:
    """Count the seeds and the policies, given each seed's policy."""
    return {"seeds": len(policies), "policies": len(np.unique(policies))}


def unit_count(rows: Any) -> Any:
    """Return the number of independent units behind each row's interval.

    That is its `units` if it has them, or else its policies if several, or its seeds.
    """
    usual = np.where(rows["policies"] > 1, rows["policies"], rows["seeds"])
    return np.where(np.isfinite(stated := rows.get("units", np.nan)), stated, usual)


def t_quantile(units: Any, level: float = LEVEL) -> Any:
    """Return the half-width of Student's two-sided interval, in standard errors."""
    return special.stdtrit(units - 1, 1 - level / 2)


def standard_error(*samples: Floats) -> tuple[Any, Any]:
    """The standard error of the mean of some independent samples' means, and the number of units that it is worth.

    For several samples that number is one more than the Welch-Satterthwaite degrees of freedom.
    """
    if (size := len(samples[0])) < 2:
        return np.mean(samples[0], axis=0) * np.nan, size
    with np.errstate(invalid="ignore"):
        variances = np.var(samples, axis=1, ddof=1) / size
        shares = np.where(variances.sum(axis=0) > 0, variances / variances.sum(axis=0), 1 / len(samples))
    return np.sqrt(variances.sum(axis=0)) / len(samples), 1 + (size - 1) / np.sum(shares**2, axis=0)


def mean_interval(*samples: Floats) -> Interval:
    """The mean, with Student's 95% interval. One NaN makes all three NaN: no seed is dropped.

    Several samples are independent and of one size, as those of `strata` are, and their means count equally.
    """
    mean, (error, units) = np.mean(np.concatenate(samples), axis=0), standard_error(*samples)
    return Interval(mean, mean - t_quantile(units) * error, mean + t_quantile(units) * error)


def pooled_columns(by_task: Sequence[Floats], policies: Any, name: str) -> dict[str, Any]:
    """The geometric mean over tasks as the column `name`, with its interval and counts, from each seed's logarithm."""
    samples = strata(by_task, policies)
    with np.errstate(invalid="ignore", over="ignore"):
        found = Interval(*np.exp(mean_interval(*samples)))
    return found.columns(name) | counts(policies) | {"units": standard_error(*samples)[1]}


def geometric_interval(samples: Floats, policies: Any = None) -> Interval:
    """The geometric mean, with Student's interval taken in logarithms. Given each seed's policy, it is over units."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        logs = np.log(samples)
        return Interval(*np.exp(mean_interval(logs if policies is None else by_unit(logs, policies))))


def share_interval(successes: Any) -> Interval:
    """The share of seeds that succeed, with the Clopper-Pearson 95% interval."""
    good, bad = int(np.sum(successes)), int(len(successes) - np.sum(successes))
    low = special.betaincinv(good, bad + 1, LEVEL / 2) if good else 0.0
    high = special.betaincinv(good + 1, bad, 1 - LEVEL / 2) if bad else 1.0
    return Interval(good / (good + bad), low, high)


def share_of_pairs(successes: Any, units: Any) -> Interval:
    """Estimate the share of pairs that succeed, with a 95% interval, where each unit has several pairs.

    The t interval over units has no width when they all agree, so it is widened to the exact one over pairs.
    """
    over_units = mean_interval(np.array([successes[units == unit].mean() for unit in np.unique(units)]))
    over_pairs = share_interval(successes)
    low, high = np.minimum(over_units.ci_low, over_pairs.ci_low), np.maximum(over_units.ci_high, over_pairs.ci_high)
    return Interval(over_units.estimate, *np.clip([low, high], 0, 1))


def log_slope(x: Any, y: Any) -> float:
    """The least-squares slope of log y against log x, or NaN if there is no such line."""
    with np.errstate(divide="ignore", invalid="ignore"):
        u, v = np.log(np.asarray(x, float)), np.log(np.asarray(y, float))
        return float((u - u.mean()) @ (v - v.mean()) / ((u - u.mean()) ** 2).sum()) if len(set(u)) > 1 else np.nan


def log_ratios(errors: Floats, baseline: Floats) -> Floats:
    """Return log(error ÷ baseline) per seed. A diverged run (NaN) has an infinite error, and equal errors give 0."""
    errors, baseline = (np.where(np.isnan(each), np.inf, np.maximum(each, 1e-300)) for each in (errors, baseline))
    with np.errstate(invalid="ignore"):
        return np.where(errors == baseline, 0.0, np.log(errors) - np.log(baseline))


def ratio_test(*samples: Floats) -> dict[str, float]:
    """The geometric mean of paired ratios, its interval, and the two-sided p-value against a ratio of 1.

    It takes their logarithms, as `mean_interval` takes samples. `divergence.py` makes those finite for diverged runs.
    """
    (mean, low, high), (error, units) = mean_interval(*samples), standard_error(*samples)
    if np.isnan(error) or mean == 0:
        p_value = 1.0
    elif error == 0:  # as when every run of one arm diverged. Two seeds can agree on that by chance
        p_value = 0.0 if units > 2 else 1.0
    else:
        p_value = 2 * special.stdtr(units - 1, -abs(mean) / error)
    ratio, ci_low, ci_high = np.exp([mean, low, high]).tolist()
    return {"ratio": ratio, "ci_low": ci_low, "ci_high": ci_high, "p_value": float(p_value)}


def holm(p_values: Floats) -> Floats:
    """Adjust p-values for multiple comparisons, by Holm's method."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
