"""Two methods of your own, to copy. docs/methods.md describes the interface."""

import torch
from numpy.random import Generator
from numpy.typing import NDArray

import neural_td as ntd


class Td0:
    """The unprojected arm, restated with autograd."""

    def __init__(self, network: ntd.Network, gamma: float, step_size: float, rng: Generator) -> None:
        self.net, self.gamma = network.to_torch(), gamma

    def learn(self, rows: ntd.Samples) -> None:
        for i in range(len(rows)):
            with torch.no_grad():
                target = rows.rewards[i] + (0 if rows.terminated[i] else self.gamma * self.net(rows.next_states[i]))
            self.net.zero_grad()
            (0.5 * (target - self.net(rows.states[i])) ** 2).backward()
            with torch.no_grad():
                for weight in self.net.parameters():
                    weight -= rows.step_sizes[i] * rows.ratios[i] * weight.grad

    def value(self, states: NDArray) -> NDArray:
        return self.net(states).detach().numpy()


class TdLambda:
    """TD(λ) with accumulating traces, which are forgotten wherever the path breaks."""

    def __init__(self, network: ntd.Network, gamma: float, step_size: float, rng: Generator, lam: float) -> None:
        self.net, self.gamma, self.lam = network.to_torch(), gamma, lam
        self.traces = [torch.zeros_like(weight) for weight in self.net.parameters()]

    def learn(self, rows: ntd.Samples) -> None:
        for i in range(len(rows)):
            value = self.net(rows.states[i])
            gradients = torch.autograd.grad(value, list(self.net.parameters()))
            with torch.no_grad():
                next_value = 0 if rows.terminated[i] else self.net(rows.next_states[i])
                td_error = rows.rewards[i] + self.gamma * next_value - value
                for weight, trace, gradient in zip(self.net.parameters(), self.traces, gradients, strict=True):
                    trace += gradient
                    trace *= rows.ratios[i]
                    weight += rows.step_sizes[i] * td_error * trace
                    trace *= 0 if rows.ends[i] else self.gamma * self.lam

    def value(self, states: NDArray) -> NDArray:
        return self.net(states).detach().numpy()
