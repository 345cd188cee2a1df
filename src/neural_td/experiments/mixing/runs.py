"""Runs that measure how far Markov and i.i.d. TD scatter around the mean path's fixed point, as mixing slows."""

from itertools import product

from neural_td.chains import cyclic, reversible
from neural_td.core.projections import Ball
from neural_td.pipeline.artifacts import Design
from neural_td.theory.setup import FEATURES, Rows, Sizes, at_rest


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield the mixing time and both samplings' scatter, for each family of chains and each laziness."""
    net, ball, steps = sizes.network(design.width, design.depth, seed), Ball(design.radius), design.length * sizes.steps
    for family, laziness in product((reversible, cyclic), design.laziness):
        chain = family(sizes.states, laziness, sizes.gamma, FEATURES, seed)
        run = (at_rest(sizes, chain, net, ball), net, steps, steps**-0.5, ball)
        iid, markov = (sizes.settled_error(*run, update, seed) for update in ("iid", "markov"))
        scatter = {"iid_scatter": iid, "markov_scatter": markov, "scatter_ratio": markov / iid}
        yield {"family": family.__name__, "laziness": laziness, "mixing_time": chain.mixing_time()} | scatter
