"""Runs of Theorem B.1's setting: unprojected TD with α = 1/(λ(t+1)), whether or not its conditions hold."""

import numpy as np

from neural_td.core.gradients import length
from neural_td.core.network import moved
from neural_td.pipeline.artifacts import Design
from neural_td.theory.setup import Rows, Sizes, teacher
from neural_td.theory.single_layer import premises


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield the fractions of ‖θ - θ*‖² and of 𝒩 that remain after T steps, with the theorem's conditions."""
    for width in design.widths:
        net = sizes.network(width, 1, seed)
        chain, best = teacher(sizes.chain(seed), net, design.distance, seed)
        conditions = premises(chain, moved(net, best), design.step_divisor, design.failure_chance)
        for steps in sizes.horizons:
            outcome = sizes.learn(chain, net, steps, 1 / (design.step_divisor * (np.arange(steps) + 1)), seed=seed)
            first, last = outcome.curve("n_error")
            remaining = {
                "distance_left": (length([outcome.offsets[0] - best[0]]) / design.distance) ** 2,
                "error_left": last / first,
            }
            yield {"width": width, "horizon": steps} | remaining | conditions
