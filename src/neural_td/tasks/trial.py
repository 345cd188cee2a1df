"""Run a task and its policy for a few steps, to see how they behave before any long job depends on them."""

import time
from typing import Any

import numpy as np

from neural_td.errors import StudyError
from neural_td.tasks.environments import Environment
from neural_td.tasks.randomness import reseed
from neural_td.tasks.rollouts import Actor, to_scalar
from neural_td.tasks.spaces import copied, flattened
from neural_td.user_code import global_generators

_STEPS_COMPARED, _STEPS_PAST_LIMIT, _SECONDS = 30, 10, 3


def short_rollout(environment: Environment, actor: Actor, reset_seed: int, seed: Any, steps: int) -> list[Any]:
    """Run one episode for at most `steps` steps, and return its states, each with the reward that led to it.

    `reset_seed` seeds the reset, and `seed` all that follows in the environment and the actor.
    """
    with environment.unlimited() as env:
        with global_generators(reset_seed):
            observation, _ = env.reset(seed=reset_seed)
        reseed(env, seed)
        rng, memory, trajectory = np.random.default_rng(seed), dict[str, Any](), [(copied(observation), 0.0)]
        with global_generators(seed):
            while len(trajectory) <= steps:
                action = actor([copied(observation)], rng, [memory])[0]
                observation, reward, terminated, truncated, _ = env.step(to_scalar(action))
                trajectory.append((copied(observation), float(reward)))
                if terminated or truncated:
                    break
    return [(flattened(env.observation_space, [state])[0].tolist(), reward) for state, reward in trajectory]


def _fixed_rollout(environment: Environment, with_another: bool) -> list[Any]:
    """A few steps with fixed seeds and actions, perhaps beside a second copy of the environment.

    The result changes with that copy only if the two share state.
    """
    with environment.unlimited() as env, environment.unlimited() as other:
        copies, seen = [env, other] if with_another else [env], []
        for number, each in enumerate(copies):
            with global_generators(number):
                each.reset(seed=number)
        for step in range(_STEPS_COMPARED):
            for each in list(copies):
                reseed(each, step)
                each.action_space.seed(step)
                with global_generators(step):
                    observation, reward, terminated, truncated, _ = each.step(to_scalar(each.action_space.sample()))
                if each is env:
                    seen.append((flattened(env.observation_space, [observation]).tolist(), reward))
                if terminated or truncated:
                    copies.remove(each)
            if env not in copies:
                break
    return seen


def dry_run(environment: Environment, actor: Actor) -> list[str]:
    """Run a task and its policy for a few seconds, raise any error of theirs, and return any warnings.

    Copies that share state are an error, and episodes that one seed does not repeat are a warning.
    """
    began = time.monotonic()
    first, again = (short_rollout(environment, actor, 0, 0, _STEPS_COMPARED) for _ in range(2))
    affordable = int(_SECONDS * 2 * len(first) / (time.monotonic() - began))
    short_rollout(environment, actor, 1, 1, min(environment.limit() + _STEPS_PAST_LIMIT, affordable))
    alone = _fixed_rollout(environment, False)
    if alone == _fixed_rollout(environment, False) != _fixed_rollout(environment, True):
        raise StudyError(
            f"Copies of {environment.env_id} share their state, and we step many side by side. Keep it on the instance."
        )
    if first == again:
        return []
    return [
        "One seed gave two different episodes, so the data will not repeat. Draw random numbers from self.np_random in "
        "the environment, and from the parameter rng in a policy function, which can keep state in its memory."
    ]
