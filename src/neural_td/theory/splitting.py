"""Gradient splitting (Eq. 9): how TD's expected update relates to the gradient of the error 𝒩."""

import numpy as np

from neural_td.chains import Chain
from neural_td.core.arrays import Floats
from neural_td.theory.setup import Rows


def half_gradient(chain: Chain, f: Floats) -> Floats:
    """Return ½∇𝒩(f), computed from the definition of 𝒩 so that it can be used to check the lemma."""
    flow = chain.stationary[:, None] * chain.transitions
    return (1 - chain.gamma) * chain.stationary * f + chain.gamma / 2 * ((flow + flow.T) * (f[:, None] - f)).sum(axis=1)


def linear_directions(chain: Chain, target: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """Return the splitting h(θ), which is minus TD's expected update, and ½∇𝒩, for linear values V = features · θ.

    The rewards are set so that the best θ is `target`.
    """
    x = chain.features
    td_errors = chain.with_values(x @ target).td_errors(x @ theta)
    return -x.T @ (chain.stationary * td_errors), x.T @ half_gradient(chain, x @ (theta - target))


def splitting_picture() -> Rows:
    """Yield the points and arrows of the paper's Figure 1: two weights on a ring of three states, with a = 0."""
    ring = 0.1 * np.eye(3) + 0.9 * np.roll(np.eye(3), 1, axis=1)
    chain, target = Chain(ring, np.zeros(3), 0.9, [[1.0, 0.0], [0.0, 0.7], [-0.6, -0.4]]), np.zeros(2)
    start = np.array([-2.0, 1.6])
    points = {"theta": [start], "target": [target]}
    for which, name in enumerate(["splitting", "gradient"]):
        points[name] = [linear_directions(chain, target, start)[which]]
        path = [start]
        for _ in range(150):
            path.append(path[-1] - 0.1 * linear_directions(chain, target, path[-1])[which])
        points[f"{name} path"] = path
    points["quadratic form"] = [linear_directions(chain, target, axis)[1] for axis in np.eye(2)]
    for name, series in points.items():
        yield from ({"series": name, "x": x, "y": y} for x, y in series)
