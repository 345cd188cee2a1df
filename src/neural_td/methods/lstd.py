"""Least-squares TD on random Fourier features, as a method of a study."""

import numpy as np

from neural_td.core.arrays import Floats
from neural_td.core.lstd import FourierFeatures, normal_equations
from neural_td.core.network import Network
from neural_td.methods.interface import Samples


def _inputs(states: Floats) -> Floats:
    """The states in float32, each followed by a 1."""
    return np.c_[states, np.ones(len(states))].astype(np.float32)


class Lstd:
    """LSTD with a ridge penalty: it solves (Σ φ(φ - γφ′)ᵀ + I/`step_size`) w = Σ φr, with φ = √(2/`features`) cos(·).

    LSTD takes no steps. In its recursive form `step_size` is the gain of the first update, which makes the ridge its
    inverse. `bandwidth` is the Gaussian kernel's length scale, among states that lie in the unit ball.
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
        slopes = rng.normal(size=(network.input_dim, features)) / bandwidth
        self.frequencies = np.r_[slopes, rng.uniform(0, 2 * np.pi, (1, features))].astype(np.float32)
        ridge = features / (2 * step_size)  # the sums are of bare cosines, so φ's scale goes here
        self.gamma, self.matrix, self.vector = gamma, ridge * np.eye(features), np.zeros(features)

    def learn(self, rows: Samples) -> None:
        """Add these transitions to the normal equations."""
        inputs, discounts, next_inputs = _inputs(rows.states), self.gamma * ~rows.terminated, _inputs(rows.next_states)
        matrix, vector = normal_equations(self.frequencies, inputs, rows.rewards, discounts, next_inputs)
        self.matrix, self.vector = self.matrix + matrix, self.vector + vector

    def value(self, states: Floats) -> Floats:
        """Solve the equations so far, and return the value of each state."""
        return FourierFeatures(self.frequencies, np.linalg.solve(self.matrix, self.vector)).value(_inputs(states))
