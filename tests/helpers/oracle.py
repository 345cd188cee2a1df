"""Projected TD by float64 autograd: slow, short, and sharing no arithmetic with the engines."""

import numpy as np
import torch
from torch.nn import functional

import neural_td as ntd

SIGMA = {
    "elu": functional.elu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "arctan": torch.atan,
    "softplus": functional.softplus,
    "gelu": functional.gelu,
    "relu": torch.relu,
}


def value(net, weights, states):
    x = torch.as_tensor(states, dtype=weights[0].dtype)
    for weight in weights:
        x = SIGMA[net.activation](x @ weight.T) / net.width**0.5
    out = x @ torch.as_tensor(net.readout, dtype=x.dtype)
    return out / net.width**0.5 if net.scaling == "literal" else out


def gradient(net, weights, state):
    weights = [torch.as_tensor(w).detach().requires_grad_() for w in weights]
    return torch.autograd.grad(value(net, weights, state), weights)


def project(offsets, projection):
    if projection is None:
        return offsets
    if isinstance(projection, ntd.NeuronBall):
        norms = [d.norm(dim=1, keepdim=True) for d in offsets]
    elif isinstance(projection, ntd.LayerBall):
        norms = [d.norm() for d in offsets]
    else:
        norms = [sum(d.square().sum() for d in offsets).sqrt()] * len(offsets)
    radius = projection.radius
    return [torch.where(n > radius, d * (radius / n), d) for d, n in zip(offsets, norms, strict=True)]


def train(net, data, gamma, step_size, projection=None, dtype=torch.float64):
    """The final weights, and the TD error of each step."""
    start = [torch.tensor(w, dtype=dtype) for w in net.weights]
    weights, td_errors = start, []
    for t, alpha in enumerate(np.broadcast_to(step_size, len(data))):
        weights = [w.detach().requires_grad_() for w in weights]
        here = value(net, weights, data.states[t])
        slopes = torch.autograd.grad(here, weights)
        with torch.no_grad():
            there = 0.0 if data.terminated[t] else value(net, weights, data.next_states[t])
            td_errors.append(float(data.rewards[t] + gamma * there - here))
            layers = zip(weights, slopes, start, strict=True)
            offsets = project([w + alpha * td_errors[-1] * g - w0 for w, g, w0 in layers], projection)
            weights = [w0 + d for w0, d in zip(start, offsets, strict=True)]
    return [w.numpy() for w in weights], np.array(td_errors)


def distance(a, b):
    return float(np.sqrt(sum(((np.asarray(x) - np.asarray(y)) ** 2).sum() for x, y in zip(a, b, strict=True))))


def disagreement(weights, net, data, gamma, step_size, projection):
    """How far `weights` are from the oracle's, as a share of the distance that the oracle travelled."""
    expected, _ = train(net, data, gamma, step_size, projection)
    return distance(weights, expected) / distance(expected, net.weights)


def random_path(rows, features=5, seed=0):
    """Consecutive states in the unit ball, with rewards near -1 and an occasional termination."""
    rng = np.random.default_rng(seed)
    states = np.c_[rng.normal(size=(rows + 1, features - 1)), np.ones(rows + 1)]
    states /= np.linalg.norm(states, axis=1).max()
    return ntd.Transitions(states[:-1], rng.normal(-1, 0.3, rows), states[1:], rng.random(rows) < 0.03)
