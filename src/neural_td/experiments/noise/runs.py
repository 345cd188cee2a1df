"""Runs that measure the floor of 𝒩 at a constant step, against the step size α and the discount γ."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from neural_td.chains import Chain, cyclic
from neural_td.core.gradients import Gradients
from neural_td.core.network import Network
from neural_td.core.projections import Ball
from neural_td.pipeline.artifacts import Design
from neural_td.theory.setup import FEATURES, Row, Rows, Sizes, at_rest

_SAMPLINGS = ("iid", "markov")


def _predicted(chain: Chain, net: Network, step_size: float) -> float:
    """The floor α/2 · E[δ²‖∇V‖²] at θ*, where the noise adds as much to ‖θ - θ*‖² as the mean step takes away."""
    td_errors = chain.rewards[:, None] + chain.gamma * chain.values - chain.values[:, None]
    variances = np.sum(chain.continuing * td_errors**2, axis=1)
    return float(step_size / 2 * chain.stationary @ (variances * Gradients.at(net, chain.features).norms() ** 2))


def _floors(
    sizes: Sizes, design: Design, chain: Chain, net: Network, step_size: float, radius: float, seed: int
) -> Iterator[Row]:
    steps = round(design.length * sizes.steps / (step_size * (1 - chain.gamma)))
    for update in _SAMPLINGS:
        floor = sizes.settled_error(chain, net, steps, step_size, Ball(radius), update, seed)
        yield {"update": update, "step_size": step_size, "gamma": chain.gamma, "floor": floor}


def _realisable(sizes: Sizes, design: Design, chain: Chain, net: Network, step_size: float, seed: int) -> Iterator[Row]:
    """The floors where θ0 is θ*. `per_reward` is over the square of the largest reward."""
    chain = chain.with_values(net.value(chain.features))
    for row in _floors(sizes, design, chain, net, step_size, design.radius, seed):
        shares = {"over_predicted": _predicted(chain, net, step_size), "per_reward": np.abs(chain.rewards).max() ** 2}
        yield row | {name: row["floor"] / each for name, each in shares.items()}


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield the floor under both samplings: against α with ε = 0 and above, and against γ on two kinds of chain."""
    net = sizes.network(design.width, design.depth, seed)
    lazy = cyclic(sizes.states, design.laziness, sizes.gamma, FEATURES, seed)
    held_back = at_rest(sizes, lazy, net, Ball(design.small_radius))
    for step_size in design.step_sizes:
        yield from ({"case": "realisable"} | row for row in _realisable(sizes, design, lazy, net, step_size, seed))
        floors = _floors(sizes, design, held_back, net, step_size, design.small_radius, seed)
        yield from ({"case": "small ball"} | row for row in floors)
    for case, gamma in product(("fast chain", "slow chain"), design.gammas):
        chain = cyclic(sizes.states, gamma * (case == "slow chain"), gamma, FEATURES, seed)
        yield from ({"case": case} | row for row in _realisable(sizes, design, chain, net, design.step_size, seed))
