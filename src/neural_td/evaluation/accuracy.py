"""Estimate how far the model's values are from the true ones, from the log alone.

The error against a logged return is the model's error plus the noise of that return. Two nearby states of different
episodes share the model's error and not the noise, so the mean product of their errors estimates its square. That
overlooks errors which change from one state to the next, and is itself noisy, so the variance between the five fits is
its floor.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from neural_td.core.arrays import Floats
from neural_td.evaluation.blending import Blend
from neural_td.evaluation.data import FOLDS, KFoldData
from neural_td.evaluation.neighbours import principal_directions

_PAIRS, _MOST_ROWS, _PROBES = 8, 4000, 300
# A task counts as deterministic if nearby rows predict 80% of the state changes and rewards to this relative error.
_TOLERANCE = 0.1


class Accuracy(NamedTuple):
    """RMS errors over the log's states, in the rewards' units."""

    error: float  # against the true values
    error_at_most: float  # against single returns, with their noise. NaN for unordered rows
    noisy: bool  # whether the task is stochastic; if not, the two errors are equal
    spread: float  # the standard deviation of the model's values, for comparison


def _error_covariance(data: KFoldData, points: Floats, errors: Floats) -> float:
    """The mean product of the errors at nearby states of different segments.

    Both states of a pair are of one fold, so the fit that gave their values saw neither.
    """
    folds, sides, products = data.row_fold, data.segment // FOLDS % 2, []
    for fold in range(FOLDS):
        halves = [np.flatnonzero((folds == fold) & (sides == side)) for side in (0, 1)]
        for own, other in (halves, halves[::-1]):
            if len(own) and len(other):
                own = own[:: 1 + len(own) // _MOST_ROWS]
                near = KDTree(points[other]).query(points[own], np.arange(min(_PAIRS, len(other))) + 1)[1]
                products.append(errors[own] * errors[other][near].mean(axis=1))
    return float(np.concatenate(products).mean()) if products else 0.0


def _is_noisy(data: KFoldData, points: Floats) -> bool:
    """Whether the task is stochastic: whether a row's next state, reward or end defies a linear fit to nearby rows."""
    steps, here = data.steps(1), points[: len(data)]
    moves = np.where(steps.discounts[:, None] > 0, points[steps.next_points] - here, 0)
    rewards, probes = data.log.rewards[data.rows], np.arange(0, len(data), 1 + len(data) // _PROBES)
    outcomes = np.c_[moves, rewards]
    nearest = KDTree(here).query(here[probes], min(3 * here.shape[1] + 12, len(data)))[1]
    errors = []
    for row, near in zip(probes, nearest, strict=True):
        near = near[near != row]
        fit = np.linalg.lstsq(np.c_[here[near] - here[row], np.ones(len(near))], outcomes[near], rcond=1e-4)[0]
        errors.append(fit[-1] - outcomes[row])
    residuals = np.array(errors)
    in_moves = np.quantile(np.linalg.norm([residuals[:, :-1], moves[probes]], axis=2), 0.8, axis=1)
    in_rewards = np.quantile(np.abs(residuals[:, -1]), 0.8), rewards.std() + 1e-6 * np.abs(rewards).max()
    return any(error > _TOLERANCE * size + 1e-12 for error, size in (in_moves, in_rewards))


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
    total, noisy = float(np.mean(errors**2)), _is_noisy(data, points)
    own = min(max(_error_covariance(data, points, errors), between_fits), total) if noisy else total
    return Accuracy(data.spread * own**0.5, data.spread * total**0.5, noisy, spread)
