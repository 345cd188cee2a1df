"""Each activation in torch, with its slope as a function of z and of σ(z)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]] = {
    "elu": (functional.elu, lambda z, y: y.clamp(max=0) + 1),
    "tanh": (torch.tanh, lambda z, y: 1 - y * y),
    "sigmoid": (torch.sigmoid, lambda z, y: y * (1 - y)),
    "arctan": (torch.atan, lambda z, y: 1 / (1 + z * z)),
    "softplus": (functional.softplus, lambda z, y: torch.sigmoid(z)),
    "gelu": (
        functional.gelu,
        lambda z, y: 0.5 + 0.5 * torch.erf(z / math.sqrt(2)) + z * torch.exp(z * z / -2) / math.sqrt(2 * math.pi),
    ),
    "relu": (torch.relu, lambda z, y: (z > 0).to(z.dtype)),
}
