"""Runs that measure the error floor of Theorem 3.1, 𝒩(V(θt) - V(θ̂*)), against the approximation error ε.

They use the mean-path update, which has none of the sampling noise in the bound.
"""

from neural_td.core.projections import Ball
from neural_td.pipeline.artifacts import Design
from neural_td.theory.approximation import best_in_ball
from neural_td.theory.setup import Rows, Sizes, measured_from, second_half_mean, teacher


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield ε and the error floor for each distance of the teacher network outside the ball."""
    net, ball = sizes.network(design.width, design.depth, seed), Ball(design.radius)
    for reach in design.reaches:
        chain, _ = teacher(sizes.chain(seed), net, reach * design.radius, seed)
        epsilon, best = best_in_ball(chain, net, design.radius)
        chain = measured_from(chain, net, best)
        outcome = sizes.learn(chain, net, design.steps, design.step_size, ball, sampling="mean_path", log_every=20)
        yield {"reach": reach, "epsilon": epsilon, "floor": second_half_mean(outcome.curve("n_error"))}
