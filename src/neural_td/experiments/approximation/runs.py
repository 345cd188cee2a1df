"""Runs that measure the approximation error ε and TD's error floor, against the radius and the width.

The floor is the mean of 𝒩(V - V*) over the last quarter of an i.i.d. run.
"""

from functools import cache
from itertools import product

from neural_td.core.network import SCALINGS
from neural_td.core.projections import Ball
from neural_td.pipeline.artifacts import Design
from neural_td.theory.approximation import best_in_ball
from neural_td.theory.setup import Row, Rows, Sizes, equivalent_step_size


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield ε and the error floor for each output scale, radius rule, width and radius."""
    chain, every = sizes.chain(seed), max(1, sizes.steps // 40)
    widths = sorted({sizes.widths[0], sizes.widths[::2][-1]})  # may skip the costly widest

    @cache
    def measure(scaling: str, width: int, radius: float) -> Row:
        net = sizes.network(width, design.depth, seed, scaling)
        step_size = equivalent_step_size(design.step_size, net)
        outcome = sizes.learn(chain, net, sizes.steps, step_size, Ball(radius), seed=seed, log_every=every)
        return {"epsilon": best_in_ball(chain, net, radius)[0], "floor": outcome.curve("n_error")[-10:].mean()}

    for scaling, arm, width, omega in product(SCALINGS, ("constant", "decaying"), widths, design.radii):
        radius = omega * (widths[0] / width) ** 0.5 if arm == "decaying" else omega
        yield {"scaling": scaling, "arm": arm, "width": width, "omega": omega} | measure(scaling, width, radius)
