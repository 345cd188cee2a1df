"""The behaviour policy that collects off-policy data: ε-greedy around a task's own policy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from neural_td.core.arrays import Floats
from neural_td.tasks.rollouts import Actor


@dataclass(frozen=True)
class EpsilonGreedy:
    """An `Explorer` that takes a random action with chance `epsilon`, and else the action that `actor` chose."""

    epsilon: float
    space: spaces.Space
    actor: Actor

    def probabilities(self, target: Floats) -> Floats:
        """Its probabilities of discrete actions, given the target policy's."""
        return (1 - self.epsilon) * target + self.epsilon / target.shape[-1]

    def __call__(self, observations: list[Any], chosen: Any, rng: np.random.Generator) -> tuple[list[Any], Any]:
        """Return the actions, and their importance ratios.

        Where the target's probabilities are unknown, the ratio is taken given its chosen action. That is as unbiased,
        though it varies more.
        """
        explores = rng.random(len(observations)) < self.epsilon
        if not isinstance(self.space, spaces.Discrete):
            if explores.any():
                self.space.seed(int(rng.integers(2**62)))
            actions = [self.space.sample() if flag else own for flag, own in zip(explores, chosen, strict=True)]
            return actions, ~explores / (1 - self.epsilon)
        own = np.ravel(chosen) - self.space.start
        taken = np.where(explores, rng.integers(self.space.n, size=len(own)), own)
        known = getattr(self.actor, "probabilities", None)
        target = known(observations) if known else np.eye(self.space.n)[own]
        ratios = np.take_along_axis(target, taken[:, None], 1) / np.take_along_axis(
            self.probabilities(target), taken[:, None], 1
        )
        return list(taken + self.space.start), ratios[:, 0]
