"""Run a policy for whole episodes.

Environments are stepped directly and never reset by themselves, so the successor in a row is always the true one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from neural_td.tasks.environments import Environment
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.randomness import random_state
from neural_td.tasks.spaces import copied, flattened
from neural_td.user_code import global_generators

# A policy: it maps a list of raw observations to their actions, with any randomness from the generator. It also gets a
# memory for each episode, a dict that starts empty and that it may fill. With discrete actions it may have the
# attribute `probabilities`, which maps observations to a row of action probabilities each. If its attribute
# `reads_info` is true, it gets each episode's latest info as a fourth argument.
Actor = Callable[..., Any]

# A behaviour policy. Given the observations and the target policy's actions, it returns its own and their ratios.
Explorer = Callable[[list[Any], Any, np.random.Generator], tuple[list[Any], Any]]

# Each purpose has its own random seeds, from its position here.
_PURPOSES = (
    "screening",
    "selection",
    "judging",
    "training",
    "held_out",
    "validation",
    "held_out states",
    "validation states",
)


@dataclass
class Rollout:
    """An episode in progress. `length` is set when it ends or meets the time limit, after which its tail may go on."""

    observations: list[Any]
    seed: int = 0  # of its reset
    actions: list[Any] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)  # if it is off-policy
    rewards: list[float] = field(default_factory=list)
    length: int = 0
    terminated: bool = False
    complete: bool = False  # it terminated, perhaps only in its tail
    drew: bool = False  # after the resets of its batch, an environment or the target policy drew a random number
    memory: dict[str, Any] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)  # what came with its latest observation

    def episode(self, space: spaces.Space) -> Episodes:
        """The finished rollout as `Episodes`, with flattened observations."""
        n = self.length
        states = flattened(space, self.observations[: n + 1])
        rewards, terminated = np.array(self.rewards), (np.arange(n) == n - 1) & self.terminated
        return Episodes(
            states[:-1],
            rewards[:n],
            states[1:],
            terminated,
            np.array([n]),
            rewards[n:],
            np.array([len(rewards) - n]),
            np.array([self.complete]),
            np.array(self.ratios[:n]) if self.ratios else None,
        )


def to_scalar(action: Any) -> Any:
    """Convert a NumPy scalar action to a Python number, since toy-text tasks look actions up in a dict."""
    return action.item() if isinstance(action, np.ndarray | np.generic) and action.ndim == 0 else action


def started(env: Env, seed: int) -> Rollout:
    observation, info = env.reset(seed=seed)
    return Rollout([copied(observation)], seed, info=info)


def reads_info(actor: Actor) -> bool:
    return getattr(actor, "reads_info", False)


def actions_of(actor: Actor, episodes: list[Rollout], rng: np.random.Generator) -> Any:
    """The actor's next action in each of these episodes."""
    infos = [[each.info for each in episodes]] if reads_info(actor) else []
    return actor([each.observations[-1] for each in episodes], rng, [each.memory for each in episodes], *infos)


def go_on(
    running: list[tuple[Env, Rollout]],
    actor: Actor,
    rng: np.random.Generator,
    limit: int,
    tail: int = 0,
    explorer: Explorer | None = None,
) -> None:
    """Run an episode to its end in each environment, in lockstep, so that the actor gets observations in batches."""
    while running:
        actions, going_on = actions_of(actor, [each for _, each in running], rng), []
        if explorer:
            actions, ratios = explorer([each.observations[-1] for _, each in running], actions, rng)
            for (_, rollout), ratio in zip(running, ratios, strict=True):
                rollout.ratios.append(ratio)
        for (env, rollout), action in zip(running, actions, strict=True):
            rollout.actions.append(to_scalar(action))
            observation, reward, terminated, truncated, rollout.info = env.step(to_scalar(action))
            rollout.observations.append(copied(observation))
            rollout.rewards.append(float(reward))
            rollout.complete = bool(terminated)
            if not rollout.length and (terminated or truncated or len(rollout.rewards) == limit):
                rollout.length, rollout.terminated = len(rollout.rewards), bool(terminated)
            if not (terminated or truncated) and (not rollout.length or len(rollout.rewards) < rollout.length + tail):
                going_on.append((env, rollout))
        running = going_on


def takes_batches(actor: Actor) -> bool:
    return not getattr(actor, "one_episode_at_a_time", False)


def _random_state_of(
    envs: list[Env], actor: Actor, rng: np.random.Generator, explorer: Explorer | None
) -> Callable[[], bytes]:
    """A function that reads the generators of a batch's environments and policy. A behaviour always uses `rng`."""
    function = [actor.seeded_function(rng)] if hasattr(actor, "seeded_function") else []
    return partial(random_state, [*envs, *function], None if explorer else rng)


def rollouts(
    environment: Environment,
    actor: Actor,
    seed: int,
    purpose: str,
    n_envs: int,
    tail: int = 0,
    explorer: Explorer | None = None,
    watch_draws: bool = False,
) -> Iterator[tuple[list[int], Rollout]]:
    """Yield finished rollouts without end, running up to `n_envs` at a time, each with the seed of its batch.

    One that meets the time limit runs on for `tail` steps. One that the task itself truncates ends there.
    `watch_draws` fills in each rollout's `drew`.
    """
    limit = environment.limit()
    with environment.copies(n_envs if takes_batches(actor) else 1) as envs:
        for batch in count():
            key = [seed, _PURPOSES.index(purpose), batch]
            with global_generators(key):
                rng = np.random.default_rng(key)
                running = [(env, started(env, int(rng.integers(2**62)))) for env in envs]
                state_now = _random_state_of(envs, actor, rng, explorer) if watch_draws else lambda: b""
                state_before = state_now()
                go_on(running, actor, rng, limit, tail, explorer)
                drew = state_now() != state_before
            for _, rollout in running:
                rollout.drew = drew
                rollout.info = {}  # it may be large, and many episodes are kept
                yield key, rollout


def episodes(environment: Environment, *arguments: Any, **keywords: Any) -> Iterator[Episodes]:
    """Yield what `rollouts` does, as `Episodes`."""
    space = environment.spaces()[0]
    return (rollout.episode(space) for _, rollout in rollouts(environment, *arguments, **keywords))


def episode_returns(environment: Environment, actor: Actor, seed: int, purpose: str, number: int) -> np.ndarray:
    """The undiscounted returns of `number` episodes."""
    stream = episodes(environment, actor, seed, purpose, n_envs=number)
    return np.array([episode.rewards.sum() for episode in islice(stream, number)])
