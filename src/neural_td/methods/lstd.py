"""Least-squares TD on random Fourier features, as a method of a study."""

from typing import Any

import numpy as np

from neural_td.core.arrays import Floats
from neural_td.core.lstd import FourierFeatures, normal_equations
from neural_td.core.network import Network, is_linear
from neural_td.methods.interface import Samples


class Lstd:
    """LSTD with a ridge penalty: it solves (Σ ρφ(φ - γφ′)ᵀ + I/`step_size`) w = Σ ρφr, with φ = √(2/`features`) cos(·).

    LSTD takes no steps. In its recursive form `step_size` is the gain of the first update, which makes the ridge its
    inverse. `bandwidth` is the Gaussian kernel's length scale, among states that lie in the unit ball. For a linear
    network φ is the state itself.
    """

    def __init__(
        self,
        network: Network,
        gamma: float,
        step_size: float,
        rng: np.random.Generator,
        features: int,
        bandwidth: float,
    ) -> None:
        self.frequencies: Any = None
        count, ridge = network.input_dim, 1 / step_size
        if not is_linear(network):
            slopes = rng.normal(size=(network.input_dim, features)) / bandwidth
            self.frequencies = np.r_[slopes, rng.uniform(0, 2 * np.pi, (1, features))].astype(np.float32)
            count, ridge = features, features / (2 * step_size)  # the sums are of bare cosines, so φ's scale goes here
        self.gamma, self.matrix, self.vector = gamma, ridge * np.eye(count), np.zeros(count)

    def _inputs(self, states: Floats) -> Floats:
        """The states as `fourier_features` takes them."""
        return states if self.frequencies is None else np.c_[states, np.ones(len(states))].astype(np.float32)

    def learn(self, rows: Samples) -> None:
        """Add these transitions to the normal equations."""
        inputs, next_inputs = self._inputs(rows.states), self._inputs(rows.next_states)
        discounts = self.gamma * ~rows.terminated
        matrix, vector = normal_equations(self.frequencies, inputs, rows.rewards, discounts, next_inputs, rows.ratios)
        self.matrix, self.vector = self.matrix + matrix, self.vector + vector

    def value(self, states: Floats) -> Floats:
        """Solve the equations so far, and return the value of each state."""
        return FourierFeatures(self.frequencies, np.linalg.solve(self.matrix, self.vector)).value(self._inputs(states))
