"""A problem of your own: a level that drifts back to 0, and costs its square at each step."""

import numpy as np

import neural_td as ntd


class Drift:
    def __init__(self, keep: float = 0.9) -> None:
        self.keep = keep

    def sample(self, rng: np.random.Generator, count: int) -> ntd.Transitions:
        levels = rng.normal(size=(count + 1, 1))
        for t in range(count):
            levels[t + 1] = self.keep * levels[t] + np.sqrt(1 - self.keep**2) * levels[t + 1]
        return ntd.Transitions(levels[:-1], -(levels[:-1, 0] ** 2), levels[1:])

    def true_values(self, states: np.ndarray, gamma: float) -> np.ndarray:
        kept = self.keep**2
        return -(states[:, 0] ** 2 + gamma * (1 - kept) / (1 - gamma)) / (1 - gamma * kept)
