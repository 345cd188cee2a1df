"""Policies that need no SB3: a user's Python function, or random actions."""

import inspect
from typing import Any

import numpy as np
from gymnasium import spaces

from neural_td.errors import StudyError
from neural_td.tasks.environments import Environment
from neural_td.tasks.randomness import reseed
from neural_td.tasks.rollouts import Actor
from neural_td.tasks.spaces import as_action, copied
from neural_td.user_code import named, raised_in

_OFFERED = ("rng", "memory", "info")


def random_actor(environment: Environment) -> Actor:
    """An actor that samples each action from the action space."""
    space = environment.spaces()[1]

    def act(observations: Any, rng: np.random.Generator, memories: Any) -> Any:
        space.seed(int(rng.integers(2**62)))
        return [space.sample() for _ in observations]

    if isinstance(space, spaces.Discrete):
        vars(act)["probabilities"] = lambda observations: np.full((len(observations), space.n), 1 / space.n)
    return act


class FunctionActor:
    """An actor that calls a user's function, named as `module:function`.

    The function takes one raw observation, and `rng`, `memory` and `info` if it has such parameters.
    """

    # The function may keep its state in a global, and batches would not make it faster.
    one_episode_at_a_time = True

    def __init__(self, environment: Environment, name: str) -> None:
        self._name, self._function = name, named(name)
        self._env_id, self._space = environment.env_id, environment.spaces()[1]
        parameters = list(inspect.signature(self._function).parameters.values())[1:]
        for each in parameters:
            is_required = each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            if is_required and each.name not in _OFFERED:
                raise StudyError(
                    f"The policy {name} needs the argument {each.name!r}. After the observation, it can be given only "
                    "rng, memory and info."
                )
        self._parameters = [each.name for each in parameters]
        self.has_memory, self.reads_info = "memory" in self._parameters, "info" in self._parameters
        self._rng: np.random.Generator | None = None

    def _action(self, observation: Any, offered: dict[str, Any]) -> Any:
        """Call the function on one observation, with the `offered` arguments that it takes, and check its action."""
        own = copied(observation)
        own = own[()] if isinstance(own, np.ndarray) else own  # a Discrete one is a number
        try:
            given = self._function(own, **{key: each for key, each in offered.items() if key in self._parameters})
        except Exception as error:
            raise raised_in(f"the policy {self._name}", error) from None
        if (action := as_action(self._space, given)) is None:
            shown = " ".join(repr(given).split())
            raise StudyError(
                f"The policy {self._name} returned {shown:.80}, but {self._env_id} takes one of {self._space}."
            )
        return action

    def seeded_function(self, rng: np.random.Generator) -> Any:
        """Return the function. For a new batch of episodes, which has a new `rng`, seed its module's generators."""
        if rng is not self._rng:
            reseed(self._function, rng.spawn(1)[0].integers(2**32))
            self._rng = rng
        return self._function

    def __call__(self, observations: Any, rng: np.random.Generator, memories: list[Any], infos: Any = None) -> Any:
        self.seeded_function(rng)
        episodes = zip(observations, memories, infos or [None] * len(memories), strict=True)
        return [self._action(seen, {"rng": rng, "memory": memory, "info": info}) for seen, memory, info in episodes]
