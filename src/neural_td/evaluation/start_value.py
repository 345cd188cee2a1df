"""The policy's value: the mean value of the states in which its episodes start, with a 95% interval.

The estimate is doubly robust. The model's value of those states is corrected by its TD errors, each weighted by the
row's discounted occupancy. The model's error then cancels to first order, and episodes are independent terms of a sum.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neural_td.analysis.statistics import LEVEL, Interval, t_quantile
from neural_td.core.arrays import Floats
from neural_td.core.lstd import batches, fourier_features
from neural_td.evaluation import lstd
from neural_td.evaluation.data import MIN_SEGMENTS, KFoldData

_FEATURES, _RIDGE, _BATCH = 128, 1e-5, 65536
# Weighting rows by state occupancy assumes that the state is Markov. So it replaces weighting by γ^t only if it narrows
# the interval to this share, and the two estimates agree.
_NARROWER = 0.85


class StartValue(NamedTuple):
    """The estimated value of the policy, and how it was obtained."""

    estimate: float  # it may lie outside `bounds`
    error: float  # its standard error
    units: float  # the number of independent observations that `error` is worth
    bounds: Floats  # the lowest and highest return that the rewards allow
    logged: float  # the episodes' mean discounted return, as far as they are logged
    by_state: bool  # whether rows were weighted by state occupancy, and not by γ^t
    unlogged: float  # the share of the discounted future that lies past the ends of the episodes

    def half_width(self, level: float = LEVEL) -> float:
        return float(t_quantile(self.units, level) * self.error)

    @property
    def interval(self) -> Interval:
        """The estimate with its 95% interval, clipped to `bounds`."""
        return Interval(*np.clip(self.estimate + self.half_width() * np.array([0, -1, 1]), *self.bounds).tolist())

    @property
    def clipped(self) -> bool:
        """Whether the estimate is one that the rewards rule out, by more than rounding."""
        return not math.isclose(self.estimate, self.interval.estimate, rel_tol=1e-5, abs_tol=1e-9)


class _Estimate(NamedTuple):
    """An estimate whose error is a sum of independent terms."""

    value: float
    terms: Floats  # each segment's contribution to its error
    least_variance: float = 0.0

    @property
    def units(self) -> float:
        """The number of terms, or less if a few of them make most of the variance."""
        squares = self.terms**2
        return float(np.clip(3 * squares.sum() ** 2 / max(np.sum(squares**2), 1e-300), 3, len(squares)))

    @property
    def half_width(self) -> float:
        """Half the width of the 95% interval."""
        variance = float(np.sum(self.terms**2)) * len(self.terms) / (len(self.terms) - 1)
        return float(t_quantile(self.units) * np.sqrt(max(variance, self.least_variance)))


def _occupancies(data: KFoldData, transform: Floats, origins: list[tuple[Floats, Floats]]) -> Floats:
    """Each row's discounted occupancy from each origin, indexed [row, origin]. An origin is states and their weights.

    The occupancies are linear in Fourier features, and solve LSTD's equations, transposed.
    """
    frequencies = lstd.draw_frequencies(transform, 1.0, _FEATURES, data.seed)

    def features(states: Floats) -> Iterator[Floats]:
        return (fourier_features(data.standardised(each), frequencies) for each in batches(states, _BATCH))

    matrix = lstd.equations(data, frequencies, np.arange(len(data)))[0] + lstd.ridge_penalty(data, _FEATURES, _RIDGE)
    means = [sum(map(np.matmul, batches(weights, _BATCH), features(states))) for states, weights in origins]
    solved = np.linalg.solve(matrix.T, np.transpose(means))
    return np.concatenate([x @ solved for x in features(data.log.states)]) * len(data) / len(data.log)


def start_value(data: KFoldData, transform: Floats, values: Floats, next_values: Floats) -> StartValue:
    """Estimate the policy's value, given out-of-fold values at each row of the log and at its next state."""
    log, starts = data.log, data.log.starts[data.log.begins]
    discounts = data.gamma * ~log.terminated
    td_errors, lasts = log.rewards + discounts * next_values - values, log.ends - 1
    count, at_starts, start_weight, opening_reward = log.episode_count, values[starts], 1 / log.episode_count, 0.0
    if log.openings is not None:  # each episode's first row here is its second step, and some have none
        at_starts = log.openings + data.gamma * np.pad(at_starts, (0, count - len(starts)))
        start_weight, opening_reward = data.gamma / count, log.openings.mean()
    by_time = start_weight * data.gamma ** (np.arange(len(log)) - np.repeat(log.starts, log.lengths))
    by_time *= np.repeat(log.begins, log.lengths)
    unlogged = (by_time * discounts)[lasts]
    cut_off = np.where(log.terminated[lasts, None], log.states[lasts], log.next_states[lasts])
    origins = [(log.states[starts], np.full(len(starts), start_weight)), (cut_off, unlogged)]
    by_state, afterwards = _occupancies(data, transform, origins).T

    def corrected(weights: Floats) -> _Estimate:
        """The model's mean value of the start states, plus the weighted sum of its TD errors."""
        correction, first = weights @ td_errors, at_starts.mean()
        terms = weights * (td_errors - (1 - discounts) * correction)
        of_starts = (at_starts - first) / count
        terms[starts] += of_starts[: len(starts)]
        by_group = np.bincount(data.all_groups, np.add.reduceat(terms, data.all_segments[:, 0]))  # copies are one term
        # With few episodes one segment may hold nearly all the weight. Then each row counts as a term of its own.
        by_rows = float(np.sum((weights * td_errors) ** 2)) if len(starts) < MIN_SEGMENTS else 0.0
        return _Estimate(float(first + correction), np.r_[by_group, of_starts[len(starts) :]], by_rows)

    by_gamma, by_visits = corrected(by_time + afterwards), corrected(by_state)
    gap = _Estimate(by_gamma.value - by_visits.value, by_gamma.terms - by_visits.terms)
    disagree = abs(gap.value) > max(1.5 * gap.half_width, 0.5 * by_gamma.half_width, 0.01 * data.spread)
    use_states = not disagree and by_visits.half_width < _NARROWER * by_gamma.half_width
    chosen = by_visits if use_states else by_gamma
    # Past the time limits nothing checks the weights, so what they changed there counts as one more standard error.
    error = float(np.hypot(chosen.half_width, 2 * afterwards @ td_errors) / t_quantile(chosen.units))
    logged = float(opening_reward + by_time @ log.rewards)
    return StartValue(chosen.value, error, chosen.units, data.bounds, logged, bool(use_states), float(unlogged.sum()))
