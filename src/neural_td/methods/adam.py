"""TD as deep RL usually does it: minibatches, Adam, LayerNorm and a target network."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from neural_td.core.arrays import Floats
from neural_td.core.network import Network, is_linear
from neural_td.core.torch_network import ACTIVATIONS
from neural_td.methods.interface import Samples


def _linear(weight: Floats) -> nn.Linear:
    """A linear layer from N(0, 1) weights, rescaled to the usual N(0, 1/inputs), with a bias of 0."""
    layer = nn.Linear(weight.shape[1], len(weight))
    layer.load_state_dict({"weight": torch.tensor(weight / weight.shape[1] ** 0.5), "bias": torch.zeros(len(weight))})
    return layer


class _LayerNormNetwork(nn.Module):
    """The seed's network θ0, with a LayerNorm before each activation. Its readout learns too, and starts small."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Sequential(_linear(w), nn.LayerNorm(len(w))) for w in network.weights)
        self.activation, self.readout = network.activation, _linear(0.1 * network.readout[None])

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = ACTIVATIONS[self.activation](layer(x))
        return self.readout(x)[:, 0]


class Adam:
    """TD(0) with Adam on minibatches, and a target network that is copied every `target_every` updates.

    There is no replay: each sample is used once, in a minibatch of `batch` consecutive samples. Its squared error
    is weighted by its importance ratio. A linear network stays as it is, with no LayerNorm.
    """

    def __init__(
        self, network: Network, gamma: float, step_size: float, rng: np.random.Generator, batch: int, target_every: int
    ) -> None:
        self.online = network.to_torch().float() if is_linear(network) else _LayerNormNetwork(network)
        self.gamma, self.batch, self.target_every = gamma, batch, target_every
        self.target, self.updates = deepcopy(self.online).requires_grad_(False), 0
        self.optimiser = torch.optim.Adam(self.online.parameters(), fused=True)
        self.pending: list[Tensor] = []  # the columns of the samples that have filled no batch yet

    def _update(self, states: Tensor, targets: Tensor, roots: Tensor, step_size: float) -> None:
        """Take one Adam step on the TD errors times `roots`, and copy the target network if that is due."""
        self.optimiser.param_groups[0]["lr"] = step_size
        self.optimiser.zero_grad()
        nn.functional.mse_loss(roots * self.online(states), roots * targets).backward()
        self.optimiser.step()
        self.updates += 1
        if self.updates % self.target_every == 0:
            with torch.no_grad():
                for old, new in zip(self.target.parameters(), self.online.parameters(), strict=True):
                    old.copy_(new)

    def learn(self, rows: Samples) -> None:
        """Update on each full minibatch, and keep the remaining samples for the next call."""
        given = (rows.states, rows.rewards, self.gamma * ~rows.terminated, rows.next_states, rows.step_sizes)
        columns = [torch.tensor(each, dtype=torch.float32) for each in (*given, rows.ratios**0.5)]
        if self.pending:
            columns = [torch.cat(both) for both in zip(self.pending, columns, strict=True)]
        while batches := min(len(columns[0]) // self.batch, self.target_every - self.updates % self.target_every):
            size = batches * self.batch  # these share one target network
            states, rewards, discounts, next_states, step_sizes, roots = (each[:size] for each in columns)
            targets = rewards + discounts * self.target(next_states)
            for start in range(0, size, self.batch):
                part = slice(start, start + self.batch)
                self._update(states[part], targets[part], roots[part], float(step_sizes[start]))
            columns = [each[size:] for each in columns]
        self.pending = columns

    def value(self, states: Floats) -> Floats:
        with torch.no_grad():
            return self.online(torch.tensor(states, dtype=torch.float32)).numpy()
