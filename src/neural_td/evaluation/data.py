"""A log split into five folds for cross-validation.

Each candidate is fitted five times, and scored on the fold that the fit did not see.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from neural_td.core.arrays import Floats, Indices
from neural_td.core.returns import n_step_returns
from neural_td.core.scaling import InputScaler
from neural_td.core.streams import Stream, generator
from neural_td.errors import DataError
from neural_td.logs import Log
from neural_td.logs.log import FEWEST_ROWS, first_rows, rows_of

FOLDS = 5
# Training takes a few million steps, so more rows than these would add time and little else.
MOST_ROWS, _MOST_ENTRIES = 200_000, 5_000_000
MIN_SEGMENTS, _TEST_FUNCTIONS = 10, 32


class NStepBatch(NamedTuple):
    """An n-step transition for each row, whose TD target is `rewards + discounts · V(points[next_points])`."""

    rewards: Floats
    discounts: Floats
    next_points: Indices
    spans: Indices

    def targets(self, values: Floats) -> Floats:
        """The TD targets, given V at the points, or a column of values for each of several functions."""
        return (self.rewards + self.discounts * values[self.next_points].T).T

    def errors(self, values: Floats) -> Floats:
        """The TD errors, given values as for `targets`."""
        return self.targets(values) - values[: len(self.rewards)]


def _segments(log: Log, longest: int) -> Indices:
    """The [start, stop) rows of each segment: an episode, or a part of one that has more than `longest` rows."""
    ends = np.flatnonzero((log.steps_left - 1) % longest == 0) + 1
    return np.c_[np.r_[0, ends[:-1]], ends]


def _scaler(states: Floats) -> InputScaler:
    """Fit the scaler that standardises states.

    A feature with two values, as in a one-hot code, is scaled by its range: standardised, a rare one would be huge.
    """
    low, high = states.min(axis=0), states.max(axis=0)
    two_valued = ((states == low) | (states == high)).all(axis=0)
    scaler = InputScaler.fit(states, np.where(two_valued, (high - low) / 2, states.std(axis=0)))
    return replace(scaler, largest=math.ceil(8 * scaler.largest) / 8)  # or it could give the remotest state away


@dataclass(eq=False)
class KFoldData:
    """The rows of a log that `evaluate` learns from, standardised and assigned to folds by segment.

    Values are standardised too, as (V - `level`) / `spread`.

    Attributes:
        rows: The indices of these rows in the log.
        segment: The index of each row's segment.
        group: The same, but with one number for segments that are copies of each other. They share a fold.
        all_segments: The [start, stop) rows of the whole log's segments, used or not.
        all_groups: The group of each of those.
        points: The rows' states, and then the next state of each segment's last row.
        inputs: The standardised points, each followed by a 1.
        fold: The fold of each point.
        row_fold: The fold of each row.
    """

    log: Log
    gamma: float
    seed: int

    def __post_init__(self) -> None:
        log = self.log
        if len(log) < FEWEST_ROWS:
            raise DataError(f"{len(log)} rows are too few to learn from; at least {FEWEST_ROWS} are needed")
        most = min(len(log), MOST_ROWS, _MOST_ENTRIES // log.states.shape[1])
        self.all_segments = _segments(log, most // MIN_SEGMENTS)
        shuffled = generator(self.seed, Stream.LOG_SPLIT).permutation(len(self.all_segments))
        groups = log.copy_groups(self.all_segments[shuffled])
        segments, self.all_groups = first_rows(self.all_segments[shuffled], most), groups[np.argsort(shuffled)]
        self.rows, lengths = rows_of(segments), segments[:, 1] - segments[:, 0]
        self.segment = np.repeat(np.arange(len(segments)), lengths)
        self.group = groups[self.segment]
        self.row_fold, self.fold = self.group % FOLDS, np.r_[self.group, groups[: len(segments)]] % FOLDS
        self._steps_left = segments[self.segment, 1] - self.rows
        self.points = np.r_[log.states[self.rows], log.next_states[segments[:, 1] - 1]].astype(np.float64)
        ended = np.flatnonzero(log.terminated[segments[:, 1] - 1])
        self.points[len(self) + ended] = self.points[np.cumsum(lengths)[ended] - 1]  # ignore terminal states
        self.scaler = _scaler(self.points[: len(self)])
        self.inputs = self.standardised(self.points).astype(np.float32)
        self._cached = cache(self._n_step)  # many candidates use the same n

        whole = self._cached(len(self))
        if whole.discounts.min() == 1:
            raise DataError("gamma is 1, but no episode terminates, so the values are not defined. Lower gamma.")
        self.level = float(whole.rewards.mean() / (1 - whole.discounts.mean()))
        spread = np.std(whole.rewards + whole.discounts * self.level) / np.sqrt(1 - np.mean(whole.discounts**2))
        self.spread = float(max(spread, 1e-7 * np.abs(whole.rewards).max(), 1e-30))
        self._basis = None if log.ordered else self._test_functions()

    def __len__(self) -> int:
        return len(self.rows)

    def standardised(self, states: Floats) -> Floats:
        """Standardise states, and append a 1 to each."""
        return self.scaler.largest * self.scaler(states)

    def _n_step(self, most: int) -> NStepBatch:
        """The n-step transitions for n = `most`, with rewards in the log's units."""
        log, spans = self.log, np.minimum(self._steps_left, most)
        rewards = n_step_returns(log.rewards, log.steps_left, self.gamma, self.rows, spans)
        points = np.where(spans < self._steps_left, np.arange(len(self)) + spans, len(self) + self.segment)
        discounts = np.where(log.terminated[self.rows + spans - 1], 0.0, self.gamma**spans)
        return NStepBatch(rewards, discounts, points, spans)

    def steps(self, most: int | None = None) -> NStepBatch:
        """The standardised n-step transitions for n = `most`, or by default the whole returns.

        They stop at the end of a segment, so that no fold sees another's rows.
        """
        raw = self._cached(most or len(self))
        return raw._replace(rewards=(raw.rewards + (raw.discounts - 1) * self.level) / self.spread)

    @property
    def bounds(self) -> Floats:
        """The lowest and highest return that any sequence of these rewards has, whether it ends or goes on."""
        low, high = self.log.rewards.min(), self.log.rewards.max()
        longest = 1 / (1 - self.gamma) if self.gamma < 1 else np.inf
        return np.array([low * longest if low < 0 else low, high * longest if high > 0 else high])

    def unstandardised(self, values: Floats) -> Floats:
        """Convert standardised values to the units of the rewards."""
        return self.level + self.spread * values

    def clipped(self, values: Floats) -> Floats:
        """Clip standardised values to `bounds`."""
        return np.clip(values, *(self.bounds - self.level) / self.spread)

    def out_of_fold(self, by_fold: Floats) -> Floats:
        """Pick, from values indexed [fit, point], those of the fit that did not see each point."""
        return by_fold[self.fold, np.arange(len(self.fold))]

    def _test_functions(self) -> Floats:
        """An orthonormal basis of some smooth functions of the state."""
        rng, x = np.random.default_rng(0), self.inputs[: len(self), :-1].astype(np.float64)
        angles = x @ rng.normal(0, 1.5 / x.shape[1] ** 0.5, (x.shape[1], _TEST_FUNCTIONS))
        features = np.cos(angles + rng.uniform(0, 7, _TEST_FUNCTIONS))
        basis, sizes, _ = np.linalg.svd(np.c_[features, np.ones(len(x))], full_matrices=False)
        return basis[:, sizes > 1e-6 * sizes[0]]

    def errors(self, values: Floats) -> Floats:
        """The errors against returns, given V at the points. A truncated return is bootstrapped from V.

        Unordered rows have only their TD errors, which favour flat functions when the task is noisy. Projecting them on
        smooth functions of the state averages that noise out.
        """
        errors = self.steps().errors(values)
        return errors if self._basis is None else self._basis @ (self._basis.T @ errors)

    def score(self, values: Floats) -> float:
        """The root mean square of `errors`, in the units of the rewards. Lower is better."""
        return self.spread * float(np.sqrt(np.mean(self.errors(values) ** 2)))
