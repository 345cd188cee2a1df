"""The value network and its activation functions in torch, for the batched engine and for methods that use autograd."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "elu": functional.elu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "arctan": torch.atan,
    "softplus": functional.softplus,
    "gelu": functional.gelu,
    "relu": torch.relu,
}


class TorchNetwork(nn.Module):
    """The value network as a torch module.

    Its parameters are θ, in float64 until you call `.float()`. The readout is a buffer, and so is not trained.
    """

    readout: Tensor

    def __init__(self, weights: Sequence[Any], readout: Any, activation: str) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.tensor(each) for each in weights)
        self.register_buffer("readout", torch.tensor(readout))
        self.activation = activation

    def forward(self, states: Any) -> Tensor:
        """Return the value of each row of `states`, or of one state. It takes tensors or NumPy arrays."""
        x = torch.as_tensor(states).to(self.readout)
        for weight in self.weights:
            x = ACTIVATIONS[self.activation](x @ weight.T) * len(weight) ** -0.5
        return x @ self.readout
