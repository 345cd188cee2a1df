"""Detect out-of-distribution states: those far from every state of a log."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neural_td.core.arrays import Flags, Floats
from neural_td.core.lstd import batches

_LANDMARKS, _PROBES = 1000, 20_000
# A state may pass the logged range of a feature by this share of it, and be this many times as far from the
# landmarks as the remotest logged states are.
_BEYOND, _FARTHER = 0.25, 1.5


def _distances(states: Floats, landmarks: Floats) -> Floats:
    """The distance from each state to its nearest landmark."""
    lengths = np.sum(landmarks**2, axis=1)
    nearest = [np.min(lengths - 2 * x @ landmarks.T, axis=1) + np.sum(x**2, axis=1) for x in batches(states)]
    return np.sqrt(np.maximum(np.concatenate(nearest), 0))


@dataclass(frozen=True, eq=False)
class Region:
    """The part of the state space that a log covers. The fields' names are part of `model.npz`.

    `low` and `high` are each feature's range. `landmarks` are logged states, with those ranges scaled to 1, and show
    the holes within them. `reach` is the largest distance from a sampled state to its nearest landmark.
    """

    low: Floats
    high: Floats
    landmarks: Floats
    reach: float

    @classmethod
    def of(cls, states: Floats) -> Self:
        """Fit to logged states, choosing the landmarks by farthest-point sampling."""
        low, high = np.array([states.min(axis=0), states.max(axis=0)], np.float64)
        probes = (states[:: 1 + len(states) // _PROBES] - low) / np.where(high > low, high - low, 1)
        gaps, chosen, lengths = np.full(len(probes), np.inf), list[int](), np.sum(probes**2, axis=1)
        while len(chosen) < min(_LANDMARKS, 20_000 // states.shape[1]) and gaps.max() > 1e-12:
            chosen.append(row := int(gaps.argmax()))
            gaps = np.minimum(gaps, lengths - 2 * probes @ probes[row] + lengths[row])
        return cls(low, high, probes[chosen], float(np.sqrt(max(gaps.max(), 0))))

    def outside(self, states: Floats) -> Flags:
        """Flag the states that are well outside a feature's range, or far from every landmark."""
        span = np.where(self.high > self.low, self.high - self.low, 1)
        margin = np.where(self.high > self.low, _BEYOND * span, 1e-6 * (1 + np.abs(self.low)))
        beyond = ((states < self.low - margin) | (states > self.high + margin)).any(axis=1)
        return beyond | (_distances((states - self.low) / span, self.landmarks) > _FARTHER * self.reach + _BEYOND)
