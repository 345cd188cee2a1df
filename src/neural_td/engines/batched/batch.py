"""A batch of learners of one shape, updated together with hand-derived gradients.

`step` and `measure` read nothing back to the host, and never branch on a tensor's value. `step` changes its state in
place, and finds its inputs through a cursor on the device, so that a CUDA graph can replay it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from neural_td.core.arrays import check_choice
from neural_td.core.metrics import Terms, terms
from neural_td.core.network import scaled_readout
from neural_td.core.projections import LayerBall, NeuronBall
from neural_td.core.torch_network import WITH_SLOPES
from neural_td.engines.interface import CHUNK, DIVERGED, Learner, Problem

# Held-out states go through the networks this many at a time.
STATES_AT_ONCE = 2048


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """Return the inner product of `a` and `b` for each learner."""
    return (a * b).sum((1, 2))


class DeviceData:
    """A problem's training and held-out data, as tensors on the device."""

    def __init__(self, problem: Problem, device: str) -> None:
        self.keeps_values = bool(problem.held_out and problem.held_out.own_metrics)
        self.device, self.gamma, data, held_out = device, float(problem.gamma), problem.data, problem.held_out
        self.pairs = self.put(np.stack([data.states, data.next_states], axis=1, dtype=np.float32))
        self.rewards_and_discounts = self.put(np.stack([data.rewards, problem.discounts], axis=1), torch.float64)
        self.held_out: tuple[Tensor, Tensor, Tensor, Tensor] | None = None
        if held_out is not None:
            first, second = self.put(held_out.first, torch.int64), self.put(held_out.second, torch.int64)
            self.held_out = self.put(held_out.states), first, second, self.put(held_out.columns().T, torch.float64)

    def put(self, array: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        """Copy an array to the device."""
        return torch.tensor(np.asarray(array), dtype=dtype).to(self.device)


class Batch:
    """The weights and running totals of some learners, as tensors whose first axis is the learner."""

    def __init__(self, learners: list[Learner], data: DeviceData) -> None:
        first, size = learners[0].network, len(learners)
        self.data, self.width, self.gain = data, first.width, first.width**-0.5
        check_choice("for the torch engine, activation", first.activation, WITH_SLOPES)
        self.sigma, self.slope = WITH_SLOPES[first.activation]
        self.projection = type(learners[0].ball)
        self.bounded = any(np.isfinite(each.ball.radius) for each in learners)
        self.radius = data.put([each.ball.radius for each in learners])[:, None, None]
        self.readout = data.put([scaled_readout(each.network) for each in learners])[:, None, :]
        # θ0 and θ - θ0 are kept apart, so that steps too small to change θ in float32 still count.
        self.starts = [data.put([each.network.weights[k] for each in learners]) for k in range(first.depth)]
        self.offsets = [torch.zeros_like(start) for start in self.starts]
        self.rows = data.put(np.zeros((CHUNK, size)), torch.int64)
        self.step_sizes = data.put(np.zeros((CHUNK, size)), torch.float64)
        self.cursor = data.put([0], torch.int64)
        self.last_row = data.put(np.zeros(size), torch.int64)
        self.squared_td_errors = data.put(np.zeros(size), torch.float64)
        self.alive = data.put(np.ones(size), torch.bool)

    def reset(self) -> None:
        """Return every learner to θ0 and to its first step."""
        for state in (*self.offsets, self.cursor, self.last_row, self.squared_td_errors):
            state.zero_()
        self.alive.fill_(True)

    def _evaluate(self, x: Tensor, moved: bool = True) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """Return V at x[learner, state], and each layer's gradient at the first state as two outer-product factors.

        The weights are θ, or θ0 if not `moved`.
        """
        layers = []
        for start, offset in zip(self.starts, self.offsets, strict=True):
            z = torch.bmm(x, start.mT)
            z = torch.baddbmm(z, x, offset.mT) if moved else z
            y = self.sigma(z)
            layers.append((self.slope(z[:, :1], y[:, :1]) * self.gain, x[:, :1]))
            x = y * self.gain
        upstream, factors = self.readout, []
        for k, (slope, inputs) in reversed(list(enumerate(layers))):
            signal = upstream * slope
            factors.append((signal, inputs))
            if k:
                upstream = torch.bmm(signal, self.starts[k])
                upstream = torch.baddbmm(upstream, signal, self.offsets[k]) if moved else upstream
        return (x * self.readout).sum(2), factors[::-1]

    def _row_norms(self) -> Tensor:
        """Return ‖θ - θ0‖ of each neuron's weights, indexed [learner, neuron, layer]."""
        return torch.stack([torch.linalg.vector_norm(offset, dim=2) for offset in self.offsets], dim=2)

    def step(self) -> None:
        """Take one projected TD step (Eq. 6) for every learner, and mark those that diverge."""
        row = self.rows.index_select(0, self.cursor)[0]
        values, factors = self._evaluate(self.data.pairs.index_select(0, row))
        reward, discount = self.data.rewards_and_discounts.index_select(0, row).unbind(1)
        td_error = reward + discount * values[:, 1] - values[:, 0]
        update = (self.step_sizes.index_select(0, self.cursor)[0] * td_error).float()[:, None, None]
        for offset, (signal, inputs) in zip(self.offsets, factors, strict=True):
            offset.addcmul_((signal * update).mT, inputs)
        norms = self._row_norms()
        distance = torch.linalg.vector_norm(norms, dim=(1, 2), keepdim=True)
        self.alive &= (td_error.abs() <= DIVERGED) & (distance[:, 0, 0] <= DIVERGED)
        if self.bounded:
            if self.projection is LayerBall:
                norms = torch.linalg.vector_norm(norms, dim=1, keepdim=True)
            elif self.projection is not NeuronBall:
                norms = distance.expand(-1, 1, len(self.offsets))
            shrink = torch.where(norms > self.radius, self.radius / norms, 1.0)
            for k, offset in enumerate(self.offsets):
                offset.mul_(shrink[:, :, k : k + 1])
        self.squared_td_errors.addcmul_(td_error, td_error)
        self.last_row.copy_(row)
        self.cursor.add_(1)

    def _held_out_readings(self) -> dict[str, Tensor]:
        """Return the mean error terms, as `metrics.means` does, and the `values` too if a user's metric needs them."""
        if self.data.held_out is None:
            return {"means": self.squared_td_errors.new_full((len(self.alive), len(Terms._fields)), torch.nan)}
        states, first, second, columns = self.data.held_out
        weights = [start + offset for start, offset in zip(self.starts, self.offsets, strict=True)]
        for deeper in weights[1:]:
            deeper.mul_(self.gain)
        parts = []
        for x in states.split(STATES_AT_ONCE):
            for layer in weights:
                x = self.sigma(x @ layer.mT)
            parts.append(torch.bmm(x, self.readout.mT)[:, :, 0] * self.gain)
        values = torch.cat(parts, dim=1).double()
        weighted = terms(values.index_select(1, first), values.index_select(1, second), self.data.gamma, *columns)
        means = {"means": torch.stack([each.sum(1) for each in weighted], dim=1)}
        return means | {"values": values} if self.data.keeps_values else means

    def _gradient_difference(self) -> Tensor:
        """Return ‖∇V(s, θ) - ∇V(s, θ0)‖ at each learner's latest state.

        A layer contributes ‖u ⊗ x - u0 ⊗ x0‖², which is expanded in u - u0 and x - x0 so that no large terms cancel.
        """
        state, squared = self.data.pairs.index_select(0, self.last_row)[:, :1], torch.zeros_like(self.radius[:, 0, 0])
        for (u, x), (u0, x0) in zip(self._evaluate(state)[1], self._evaluate(state, moved=False)[1], strict=True):
            du, dx = u - u0, x - x0
            squared += _dot(du, du) * _dot(x, x) + 2 * _dot(du, u0) * _dot(x, dx) + _dot(u0, u0) * _dot(dx, dx)
        return squared.clamp(min=0).sqrt()

    def measure(self, steps_done: int) -> dict[str, Tensor]:
        """Measure a checkpoint. Return the fields of `Measurements`, each with the learners along its first axis."""
        running_td_error = self.squared_td_errors / steps_done
        distance = torch.linalg.vector_norm(self._row_norms(), dim=(1, 2))
        return {
            **{name: torch.where(self.alive[:, None], x, torch.nan) for name, x in self._held_out_readings().items()},
            "running_td_error": torch.where(self.alive, running_td_error, torch.nan),
            "distance": torch.where(self.alive, distance.double(), torch.nan),
            "gradient_difference": torch.where(self.alive, self._gradient_difference().double(), torch.nan),
        }
