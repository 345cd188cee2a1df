"""Nearest-neighbour regression on logged states. Where a task has little noise, it fits detail that networks cannot."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from neural_td.core.arrays import Floats, Indices

COUNT, DIRECTIONS = 12, 8
POWERS = (6, 2)  # a neighbour's weight is its distance to the power of minus one of these


def principal_directions(inputs: Floats, transform: Floats) -> Floats:
    """The matrix that projects inputs on the top principal components of the transformed states.

    Only a few are kept, since a search for neighbours is slow in many dimensions.
    """
    seen = inputs[:: 1 + len(inputs) // 20_000, :-1] @ transform
    directions = transform @ np.linalg.eigh(seen.T @ seen)[1][:, -DIRECTIONS:]
    return np.r_[directions, np.zeros((1, directions.shape[1]))]


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A k-nearest-neighbour regressor with inverse-distance weights. The fields' names are part of `model.npz`."""

    directions: Floats
    places: Floats  # the distinct states, projected on the directions
    counts: Indices
    targets: Floats  # indexed [place, column]

    @classmethod
    def of(cls, directions: Floats, inputs: Floats, targets: Floats) -> Self:
        """Fit to inputs and their targets. Equal states are merged, with the mean of their targets."""
        places, which, counts = np.unique(inputs @ directions, axis=0, return_inverse=True, return_counts=True)
        means = np.array([np.bincount(which.ravel(), column) for column in targets.T]) / counts
        return cls(directions, places, counts, means.T)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to load

        return KDTree(self.places)

    def means(self, inputs: Floats) -> Floats:
        """The weighted means of the neighbours' targets, indexed [power, input, column]."""
        distances, found = self._tree.query(inputs @ self.directions, np.arange(min(COUNT, len(self.places))) + 1)
        nearness = (distances[:, :1] + 1e-5) / (distances + 1e-5)
        weights = np.array([self.counts[found] * nearness**power for power in POWERS])
        return np.einsum("pik,ikc->pic", weights / weights.sum(axis=2, keepdims=True), self.targets[found])

    def value(self, inputs: Floats) -> Floats:
        """The correction to a model's value of each input. Here `targets` has one column for each power."""
        return np.einsum("pip->i", self.means(inputs))
