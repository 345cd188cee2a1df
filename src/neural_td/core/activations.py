"""The activation functions σ in float64, with the constants that the theory needs.

Their torch forms are in `core/torch_network.py`, and their vectorised forms in `engines/cpu/activations.py`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neural_td.core.arrays import Floats


@dataclass(frozen=True)
class Activation:
    """An activation function, its derivative, and bounds on them.

    Attributes:
        value: The function σ.
        slope: Its derivative σ'.
        lipschitz: The largest |σ'|, which is l in Assumption 2.4.
        smoothness: The largest |σ''|, which is c0 in Assumption 2.4.
        bound: The largest |σ|.
    """

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    lipschitz: float
    smoothness: float
    bound: float = math.inf


def _sigmoid(z: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(z / 2)


def _normal_cdf(z: Floats) -> Floats:
    from scipy.special import ndtr  # slow to import, and only GELU needs it

    return ndtr(z)


def _gelu_slope(z: Floats) -> Floats:
    return _normal_cdf(z) + z * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


ACTIVATIONS = {
    "elu": Activation(
        lambda z: np.maximum(z, 0) + np.expm1(np.minimum(z, 0)), lambda z: np.exp(np.minimum(z, 0)), 1, 1
    ),
    "tanh": Activation(np.tanh, lambda z: 1 - np.tanh(z) ** 2, 1, 4 / 27**0.5, bound=1),
    "sigmoid": Activation(_sigmoid, lambda z: _sigmoid(z) * _sigmoid(-z), 0.25, 108**-0.5, bound=1),
    "arctan": Activation(np.arctan, lambda z: 1 / (1 + z * z), 1, 27**0.5 / 8, bound=math.pi / 2),
    "softplus": Activation(lambda z: np.logaddexp(0, z), _sigmoid, 1, 0.25),
    "gelu": Activation(
        lambda z: z * _normal_cdf(z),
        _gelu_slope,
        (1 + math.erf(1)) / 2 + 1 / (math.e * math.sqrt(math.pi)),
        math.sqrt(2 / math.pi),
    ),
    "relu": Activation(lambda z: np.maximum(z, 0), lambda z: (z > 0).astype(z.dtype), 1, math.inf),
}
# A linear network is one neuron with this activation, which no config or compiled engine offers.
IDENTITY = "identity"


def activation_named(name: str) -> Activation:
    return Activation(np.copy, np.ones_like, 1, 0) if name == IDENTITY else ACTIVATIONS[name]
