"""Make a task's environment."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from neural_td.errors import StudyError
from neural_td.files import importing_from_here

DEFAULT_TIME_LIMIT = 1000


@dataclass(frozen=True)
class Environment:
    env_id: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    time_limit: int | None = None  # None: the task's own, or DEFAULT_TIME_LIMIT if it has none

    def _make(self, limit: int | None) -> gymnasium.Env:
        importing_from_here()
        return gymnasium.make(self.env_id, max_episode_steps=limit, **self.env_kwargs)

    def limit(self) -> int:
        with self._make(self.time_limit) as env:
            own = env.spec.max_episode_steps if env.spec else None
        return own or DEFAULT_TIME_LIMIT

    def limited(self) -> gymnasium.Env:
        return self._make(self.limit())

    def unlimited(self) -> gymnasium.Env:
        return self._make(-1)

    def spaces(self) -> tuple[spaces.Space, spaces.Space]:
        """The observation and action spaces, or an error if the task cannot be made or used."""
        try:
            with self.unlimited() as env:
                observations, actions = env.observation_space, env.action_space
        except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
            raise StudyError(f"gymnasium cannot make {self.env_id!r}: {str(error).splitlines()[0]}") from None
        check_observations(observations, self.env_id)
        return observations, actions

    def features(self) -> int:
        return gymnasium.spaces.flatdim(self.spaces()[0])


def check_observations(space: spaces.Space, owner: str) -> None:
    if not (isinstance(space, spaces.Discrete) or (isinstance(space, spaces.Box) and len(space.shape) <= 1)):
        shape = f" of shape {space.shape}" if space.shape else ""
        raise StudyError(
            f"{owner} has {type(space).__name__} observations{shape}. Images, dicts and tuples are not supported: "
            "wrap it to give a flat Box or a Discrete."
        )


def flattened(space: spaces.Space, observations: Any) -> Any:
    """A row of numbers for each observation: one-hot for a Discrete."""
    return np.array([spaces.flatten(space, each) for each in observations], np.float32)
