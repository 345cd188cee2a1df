"""Nearest-neighbour regression. Where a task has little noise, it fits detail that networks cannot."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from neural_td.core.arrays import Floats, Indices
from neural_td.evaluation.mixing import distinct_states, full_grid, mixed, partners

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
    places: Floats  # stand-ins for the distinct states, projected on the directions
    counts: Floats  # the number of rows that each stands for
    targets: Floats  # indexed [place, column]

    @classmethod
    def of(cls, directions: Floats, inputs: Floats, targets: Floats, episodes: Indices) -> Self | None:
        """Fit to inputs with their targets and episodes. None if no input lies near those of two other episodes.

        Equal states are merged, with the mean of their targets. Then stand-ins take the place of states and targets.
        """
        from scipy.spatial import KDTree  # slow to load

        states, which, episodes = distinct_states(inputs, episodes)
        places, counts = states @ directions, np.bincount(which)
        means = np.array([np.bincount(which, column) for column in targets.T]) / counts
        tree, mostly_shared = KDTree(places), np.mean(episodes < 0) > 0.5
        if mostly_shared and (grid := full_grid(states)) is not None:
            # Each point copies the nearest logged state's targets, so that none shows whether it was logged.
            return cls(directions, grid @ directions, np.ones(len(grid)), means.T[tree.query(grid @ directions)[1]])
        nearest = tree.query(places, np.arange(min(2 * COUNT, len(places))) + 1)[1]
        if not len(groups := partners(nearest, episodes)):
            return None
        width = places.shape[1]
        stand_ins = mixed(np.c_[places, counts, means.T], groups)
        # They get a new order and whole counts, since the states' order or the fractions could give the weights away.
        stand_ins = stand_ins[np.argsort(stand_ins[:, width - 1])]
        return cls(directions, stand_ins[:, :width], np.round(stand_ins[:, width]), stand_ins[:, width + 1 :])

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
