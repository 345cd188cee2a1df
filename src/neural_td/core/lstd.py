"""Least-squares TD (LSTD) on random Fourier features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neural_td.core.arrays import Floats


def batches(rows: np.ndarray, size: int = 4096) -> list[np.ndarray]:
    """Split an array into consecutive batches, so that only one batch's features are in memory at a time."""
    return np.split(rows, range(size, len(rows), size))


def fourier_features(inputs: Floats, frequencies: Floats | None) -> Floats:
    """The features φ(x) = cos(xΩ) of each input, in float32, where the cosine is far faster.

    Each input ends in a 1, so the last row of the frequencies Ω holds the phases. Without frequencies, the features
    are the inputs themselves.
    """
    return inputs if frequencies is None else np.cos((inputs @ frequencies).astype(np.float32))


@dataclass(frozen=True, eq=False)
class FourierFeatures:
    """A value function that is linear in Fourier features, V(x) = φ(x)ᵀw."""

    frequencies: Any  # indexed [input, feature]
    weights: Floats

    def value(self, inputs: Floats) -> Floats:
        return fourier_features(inputs, self.frequencies) @ self.weights


def normal_equations(
    frequencies: Floats | None,
    inputs: Floats,
    rewards: Floats,
    discounts: Floats,
    next_inputs: Floats,
    ratios: Floats | None = None,
) -> tuple[Floats, Floats]:
    """LSTD's matrix A = Σ ρφ(φ - γφ′)ᵀ and vector b = Σ ρφr over some transitions. Its weights solve Aw = b.

    `discounts` has each transition's γ, which is 0 at a termination, and `ratios` its importance ratio ρ. Each batch is
    summed in float32, and the batches in float64.
    """
    count = (inputs if frequencies is None else frequencies).shape[1]
    matrix, vector = np.zeros((count, count)), np.zeros(count)
    for batch in batches(np.arange(len(inputs))):
        features, next_features = (fourier_features(each[batch], frequencies) for each in (inputs, next_inputs))
        weighted = features if ratios is None else features * ratios[batch, None].astype(np.float32)
        matrix += weighted.T @ (features - discounts[batch, None].astype(np.float32) * next_features)
        vector += rewards[batch].astype(np.float32) @ weighted
    return matrix, vector
