"""Estimate how far the model's values are from the true ones, from the log alone.

The error against a logged return is the model's error plus the noise of that return. The variance between the five
fits gives the part of the model's error that comes from that noise, and misses what all fits get wrong alike. Two
nearby states of different episodes share all of the model's error and not the noise, so the mean product of their
errors estimates its square too. That product is itself noisy, so it counts only where it is clearly the larger.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from neural_td.core.arrays import Floats
from neural_td.evaluation.blending import Blend
from neural_td.evaluation.data import FOLDS, KFoldData
from neural_td.evaluation.neighbours import principal_directions

_PAIRS, _MOST_ROWS, _PROBES, _PROBES_FOR_RARE_EVENTS = 8, 4000, 300, 2000
# A task counts as deterministic if nearby rows predict 80% of the state changes and rewards to this relative error.
_TOLERANCE = 0.1
# But not if rare rewards and random ends make this share of the squared error, and of the returns' variance.
_SHARE_OF_ERROR, _SHARE_OF_RETURNS = 0.5, 1e-3


class Accuracy(NamedTuple):
    """RMS errors over the log's states, in the rewards' units."""

    error: float  # against the true values
    error_at_most: float  # against single returns, with their noise. NaN for unordered rows
    noisy: bool  # whether the task is stochastic; if not, the two errors are equal
    spread: float  # the standard deviation of the model's values, for comparison


def _nearby_means(places: Floats, errors: Floats, queries: Floats) -> Floats:
    """The mean error of the rows nearest to each query. Rows with equal states all count, or none of them."""
    distinct, which, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    near = KDTree(distinct).query(queries, np.arange(min(_PAIRS, len(distinct))) + 1)[1]
    needed = np.cumsum(counts[near], axis=1) - counts[near] < _PAIRS
    return np.sum(np.bincount(which, errors)[near] * needed, axis=1) / np.sum(counts[near] * needed, axis=1)


def _error_covariance(data: KFoldData, points: Floats, errors: Floats) -> float:
    """The mean product of the errors at nearby states of different segments, less twice its standard error.

    Both states of a pair are of one fold, so the fit that gave their values saw neither.
    """
    sides, by_fold = data.group // FOLDS % 2, []
    for fold in range(FOLDS):
        halves, products = [np.flatnonzero((data.row_fold == fold) & (sides == side)) for side in (0, 1)], []
        if not all(map(len, halves)):
            return 0.0
        for own, other in (halves, halves[::-1]):
            own = own[:: 1 + len(own) // _MOST_ROWS]
            products.append(errors[own] * _nearby_means(points[other], errors[other], points[own]))
        by_fold.append(np.concatenate(products).mean())
    return float(np.mean(by_fold) - 2 * np.std(by_fold, ddof=1) / FOLDS**0.5)


def _surprises(here: Floats, outcomes: Floats, count: int) -> tuple[Floats, Floats]:
    """The outcomes of about `count` rows, and how far each is from a linear fit to those of the rows nearby."""
    probes, residuals = np.arange(0, len(here), 1 + len(here) // count), []
    nearest = KDTree(here).query(here[probes], min(3 * here.shape[1] + 12, len(here)))[1]
    for row, near in zip(probes, nearest, strict=True):
        near = near[near != row]
        fit = np.linalg.lstsq(np.c_[here[near] - here[row], np.ones(len(near))], outcomes[near], rcond=1e-4)[0]
        residuals.append(fit[-1] - outcomes[row])
    return outcomes[probes], np.array(residuals)


def _steps_are_noisy(data: KFoldData, points: Floats) -> bool:
    """Whether many rows' next states or rewards defy a linear fit to nearby rows."""
    steps, here, rewards = data.steps(1), points[: len(data)], data.log.rewards[data.rows]
    moves = np.where(steps.discounts[:, None] > 0, points[steps.next_points] - here, 0)
    outcomes, residuals = _surprises(here, np.c_[moves, rewards], _PROBES)
    in_moves = np.quantile(np.linalg.norm([residuals[:, :-1], outcomes[:, :-1]], axis=2), 0.8, axis=1)
    in_rewards = np.quantile(np.abs(residuals[:, -1]), 0.8), rewards.std() + 1e-6 * np.abs(rewards).max()
    return any(error > _TOLERANCE * size + 1e-12 for error, size in (in_moves, in_rewards))


def _luck(data: KFoldData, points: Floats, values: Floats) -> float:
    """The variance that random rewards and random ends add to a return, however rare they are."""
    steps, spans = data.steps(1), data.steps().spans
    gains = steps.rewards + (steps.discounts - data.gamma) * values[: len(data)]  # less the value that an end forfeits
    residuals = _surprises(points[: len(data)], gains, _PROBES_FOR_RARE_EVENTS)[1]
    squared_discounts = spans if data.gamma == 1 else (1 - data.gamma ** (2 * spans)) / (1 - data.gamma**2)
    return float(np.mean(residuals**2) * squared_discounts.mean())


def estimate_accuracy(data: KFoldData, blend: Blend, transform: Floats) -> Accuracy:
    """Estimate the model's RMS error. For unordered rows that is only the disagreement between the five fits."""
    between_fits = (FOLDS - 1) * float(blend.by_fold[:, : len(data)].var(axis=0).mean())  # the jackknife's variance
    spread = data.spread * float(blend.values[: len(data)].std())
    if not data.log.ordered:
        return Accuracy(data.spread * between_fits**0.5, np.nan, True, spread)
    steps, points = data.steps(), data.inputs @ principal_directions(data.inputs, transform)
    # Bootstrapping a truncated return from the model hides part of its mean error. This adds that part back.
    errors = steps.errors(blend.values)
    errors += steps.discounts * errors.mean() / (1 - steps.discounts.mean())
    total = float(np.mean(errors**2))
    much_luck = max(_SHARE_OF_ERROR * total, _SHARE_OF_RETURNS)
    noisy = _steps_are_noisy(data, points) or _luck(data, points, blend.values) > much_luck
    own = min(max(_error_covariance(data, points, errors), between_fits), total) if noisy else total
    return Accuracy(data.spread * own**0.5, data.spread * total**0.5, noisy, spread)
