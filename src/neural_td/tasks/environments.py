"""Make a task's environment."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium
from gymnasium import spaces

from neural_td.errors import StudyError

DEFAULT_TIME_LIMIT = 1000


@dataclass(frozen=True)
class Environment:
    env_id: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    time_limit: int | None = None  # None: the task's own, or DEFAULT_TIME_LIMIT if it has none

    def _make(self, limit: int | None) -> gymnasium.Env:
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
        is_vector = isinstance(observations, spaces.Box) and len(observations.shape) <= 1
        if not is_vector and not isinstance(observations, spaces.Discrete):
            raise StudyError(
                f"{self.env_id} has {type(observations).__name__} observations of shape {observations.shape}. "
                "Images, dicts and tuples are not supported: wrap it to give a flat Box or a Discrete."
            )
        return observations, actions
