"""Make a task's environment."""

import sys
from dataclasses import dataclass, field
from typing import Any

import gymnasium
from gymnasium import spaces

from neural_td.errors import StudyError
from neural_td.tasks.guard import Guard
from neural_td.tasks.randomness import wrapper_stack
from neural_td.tasks.spaces import check_observations
from neural_td.user_code import global_generators, imported, named, raised_in

DEFAULT_TIME_LIMIT = 1000
_NON_STATIONARY = (gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward)


@dataclass(frozen=True)
class Environment:
    """The settings from which copies of a gymnasium environment are made."""

    env_id: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    time_limit: int | None = None  # None: the task's own, or DEFAULT_TIME_LIMIT if it has none
    wrappers: list[dict[str, Any]] = field(default_factory=list)  # each is {name: its arguments}

    def _make(self, limit: int | None) -> gymnasium.Env:
        """Call `gymnasium.make` with this time limit: None for the registered one, and -1 for none."""
        if ":" in self.env_id:
            imported(self.env_id.partition(":")[0])
        try:
            with global_generators(0):  # so that all copies are the same task, even if its layout is random
                return gymnasium.make(self.env_id, max_episode_steps=limit, disable_env_checker=True, **self.env_kwargs)
        except gymnasium.error.Error as error:
            raise StudyError(f"gymnasium cannot make {self.env_id!r}: {str(error).splitlines()[0]}") from None
        except Exception as error:
            raise raised_in(f"making {self.env_id}", error) from None

    def limit(self) -> int:
        """The time limit of an episode, in steps."""
        with self._make(self.time_limit) as env:
            own = env.spec.max_episode_steps if env.spec else None
        return own or DEFAULT_TIME_LIMIT

    def unlimited(self) -> gymnasium.Env:
        """Make the environment with its wrappers and without our time limit. It may still truncate itself.

        A user's environment or wrapper gets a `Guard`. Gymnasium's own need none, and take our seeds at full size.
        """
        reads_the_limit = any(name.endswith("TimeAwareObservation") for each in self.wrappers for name in each)
        env = self._make(self.limit() if reads_the_limit else -1)
        if type(env.unwrapped).__module__.startswith("gymnasium.") and not self.wrappers:
            return env
        registered = gymnasium.spec(env.spec.id).max_episode_steps if env.spec else None
        env = Guard(env, self.env_id, registered or sys.maxsize)
        for name, arguments in (entry for each in self.wrappers for entry in each.items()):
            try:
                env = named(name)(env, **arguments)
            except Exception as error:
                raise raised_in(f"the wrapper {name}", error) from None
            env = Guard(env, f"the wrapper {name}", sys.maxsize)
        return env

    def limited(self) -> gymnasium.Env:
        """Make the environment with its time limit, for training a policy."""
        return gymnasium.wrappers.TimeLimit(self.unlimited(), self.limit())

    def spaces(self) -> tuple[spaces.Space, spaces.Space]:
        """The observation and action spaces, or an error if the task cannot be made or used."""
        with self.unlimited() as env:
            observations, actions = env.observation_space, env.action_space
            for name in (type(each).__name__ for each in wrapper_stack(env) if isinstance(each, _NON_STATIONARY)):
                raise StudyError(f"{name} changes as it runs, so a state has no one value. Use policy.normalize.")
        check_observations(observations, self.env_id)
        return observations, actions

    def features(self) -> int:
        """The number of features in a flattened observation."""
        return gymnasium.spaces.flatdim(self.spaces()[0])
