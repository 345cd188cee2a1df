"""Runs that measure how the gradient, its drift from θ0, the Hessian and TD's error depend on the width."""

import numpy as np

from neural_td.chains import Chain
from neural_td.core.gradients import Gradients
from neural_td.core.network import SCALINGS, Network, moved, readout_gain
from neural_td.core.projections import Ball
from neural_td.pipeline.artifacts import Design
from neural_td.theory.curvature import hessian_norm
from neural_td.theory.linearisation import linearised_errors
from neural_td.theory.setup import Row, Rows, Sizes, equivalent_step_size, teacher

# With equivalent step sizes the output scale changes no weight, so each quantity is multiplied by this power of it.
_POWERS = {"gradient_norm": 1, "hessian_norm": 1, "drift": 1, "nonlinear_part": 2, "average": 2}


def _nonlinear_part(sizes: Sizes, design: Design, chain: Chain, net: Network) -> float:
    """Return the mean gap in 𝒩 between the network and its linearisation, on the noise-free mean path."""
    run = (chain, net, design.path_steps, equivalent_step_size(design.path_step_size, net), Ball(design.radius))
    errors = sizes.learn(*run, sampling="mean_path", log_every=1).curve("n_error")
    return float(np.abs(errors - linearised_errors(*run)).mean())


def measure(sizes: Sizes, design: Design, net: Network, seed: int) -> Row:
    """Measure one network: the largest gradient, drift and Hessian at the teacher's θ*, and TD's error on the way.

    The Hessian is taken over a few states only.
    """
    steps = sizes.horizons[len(sizes.horizons) // 2]
    chain, offsets = teacher(sizes.chain(seed), net, design.distance, seed)
    before, after = (Gradients.at(net, chain.features, each) for each in (None, offsets))
    drift = before.norms() ** 2 + after.norms() ** 2 - 2 * np.diag(before.gram(after))
    best, step_size = moved(net, offsets), equivalent_step_size(steps**-0.5, net)
    return {
        "gradient_norm": after.norms().max(),
        "hessian_norm": max(hessian_norm(best, state) for state in chain.features[: design.hessian_states]),
        "drift": np.sqrt(drift.max()),
        "nonlinear_part": _nonlinear_part(sizes, design, chain, net),
        "average": sizes.time_average(chain, net, steps, step_size, design.radius, "iid", seed),
    }


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield the measurements for each width and output scale. Those of `literal` are rescaled from the `ntk` runs."""
    found = {width: measure(sizes, design, sizes.network(width, design.depth, seed), seed) for width in sizes.widths}
    for scaling in SCALINGS:
        for width, under_ntk in found.items():
            scaled = {name: value * readout_gain(scaling, width) ** _POWERS[name] for name, value in under_ntk.items()}
            yield {"scaling": scaling, "width": width} | scaled
