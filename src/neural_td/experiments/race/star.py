"""Baird's star, on which linear TD must diverge: a check that the interface reports divergence where it is due.

Seven states have eight weights and no reward. Off-policy, states are drawn uniformly and every step leads to the last.
On-policy, the next state is uniform too, and the same method converges to the true value, 0.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neural_td.core.arrays import Floats
from neural_td.core.network import Network
from neural_td.core.settings import Setting
from neural_td.core.transitions import Transitions
from neural_td.methods.classes import ClassMethod
from neural_td.methods.interface import PreparedProblem, Samples
from neural_td.pipeline.artifacts import Design
from neural_td.problems.finite import baird

FEATURES = baird().features
GAMMA, STEP_SIZE = 0.99, 0.05


class LinearTd:
    """Linear TD(0) from Baird's initial weights, written as a user's method."""

    def __init__(self, network: Network, gamma: float, step_size: float, rng: np.random.Generator) -> None:
        self.weights, self.gamma = np.array(baird().initial_weights), gamma

    def learn(self, rows: Samples) -> None:
        for state, reward, following, step in zip(
            rows.states, rows.rewards, rows.next_states, rows.step_sizes, strict=True
        ):
            self.weights += step * (reward + (self.gamma * following - state) @ self.weights) * state

    def value(self, states: Floats) -> Floats:
        return states @ self.weights


def rows(design: Design) -> Iterator[dict[str, Any]]:
    """Run linear TD on the star as a user's method is run, and count the runs that diverge."""
    (state, successor), zeros, steps = np.divmod(np.arange(49), 7), np.zeros(49), design.star_steps
    setting = Setting.of(
        **{"depth": 1, "width": 1, "activation": "elu", "scaling": "ntk", "projection": "none", "radius": None},
        **{"sampling": "iid", "step_size": STEP_SIZE, "step_schedule": "constant", "first_seed": 0, "seeds": 1},
        **{"gamma": GAMMA, "steps": steps, "log_every": steps // 10, "reward_scale": 1, "center_values": False},
    )
    method = ClassMethod("linear TD", "linear TD", make=LinearTd)
    for case, following in {"off-policy": np.full(49, 6), "on-policy": successor}.items():
        data = Transitions(FEATURES[state], zeros, FEATURES[following])
        prepared = PreparedProblem.worth_zero(data, GAMMA, setting.objective.checkpoints, zeros == 0)
        fits = list(method.run([setting.alone(seed, 0) for seed in range(design.star_seeds)], prepared, "", "cpu"))
        first, last = np.max([each.outcome.curve("value_error")[[0, -1]] for each in fits], axis=0)
        diverged = sum(bool(each.outcome.diverged[-1]) for each in fits)
        yield {"case": case, "runs": len(fits), "diverged": diverged, "first_error": first, "largest_last_error": last}
