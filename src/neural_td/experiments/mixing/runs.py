"""Runs that measure how far Markov and i.i.d. TD scatter around the mean path's fixed point, as mixing slows."""

from itertools import product

from neural_td.chains import cyclic, reversible
from neural_td.core.projections import Ball
from neural_td.pipeline.artifacts import Design
from neural_td.theory.setup import FEATURES, Rows, Sizes, measured_from, second_half_mean

# The mean path's fixed point does not depend on the step size, so large steps find it quickly.
_FIXED_POINT_STEPS, _LARGE_STEP = 300, 1.0


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield the mixing time and both samplings' scatter, for each family of chains and each laziness."""
    net, ball, steps = sizes.network(design.width, design.depth, seed), Ball(design.radius), design.length * sizes.steps
    every = max(1, steps // 1000)
    for family, laziness in product((reversible, cyclic), design.laziness):
        chain = family(sizes.states, laziness, sizes.gamma, FEATURES, seed)
        fixed_point = sizes.learn(chain, net, _FIXED_POINT_STEPS, _LARGE_STEP, ball, sampling="mean_path").offsets
        run = (measured_from(chain, net, fixed_point), net, steps, steps**-0.5, ball)
        iid, markov = (
            second_half_mean(sizes.learn(*run, sampling=update, seed=seed, log_every=every).curve("n_error"))
            for update in ("iid", "markov")
        )
        scatter = {"iid_scatter": iid, "markov_scatter": markov, "scatter_ratio": markov / iid}
        yield {"family": family.__name__, "laziness": laziness, "mixing_time": chain.mixing_time()} | scatter
