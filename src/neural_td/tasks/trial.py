"""Run a task and its policy for a few steps, to see how they behave before any long job depends on them."""

import time
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Env

from neural_td.errors import StudyError
from neural_td.tasks.environments import COPIES_BYTES, Environment
from neural_td.tasks.memory import resident_bytes
from neural_td.tasks.randomness import reseed
from neural_td.tasks.rollouts import Actor, actions_of, go_on, started, takes_batches, to_scalar
from neural_td.tasks.spaces import copied, flattened
from neural_td.user_code import global_generators
from neural_td.watching import note_rehearsal

_STEPS_COMPARED, _STEPS_PAST_LIMIT, _SECONDS = 30, 10, 3
_COPIES_WEIGHED = 2  # after a first, which may find free memory to reuse


def rollout_in(env: Env, actor: Actor, reset_seed: int, seed: Any, steps: int) -> list[Any]:
    """Run one episode for at most `steps` steps, and return its states, each with the reward that led to it.

    `reset_seed` seeds the reset, and `seed` all that follows in the environment and the actor.
    """
    with global_generators(reset_seed):
        rollout = started(env, reset_seed)
    reseed(env, seed)
    with global_generators(seed):
        go_on([(env, rollout)] * bool(steps), actor, np.random.default_rng(seed), steps)
    states = flattened(env.observation_space, rollout.observations).tolist()
    return list(zip(states, [0.0, *rollout.rewards], strict=True))


def short_rollout(environment: Environment, actor: Actor, reset_seed: int, seed: Any, steps: int) -> list[Any]:
    """Do as `rollout_in`, in a new copy of the environment."""
    with environment.unlimited() as env:
        found = rollout_in(env, actor, reset_seed, seed, steps)
    return found


def episodes_repeat(environment: Environment, actor: Actor) -> bool:
    """Whether one seed gives the same start of an episode twice."""
    first, again = (short_rollout(environment, actor, 0, 0, _STEPS_COMPARED) for _ in range(2))
    return first == again


def _memory_warnings(environment: Environment) -> list[str]:
    """Warn if the copies will take much memory, which is so if a compiled library holds it where we cannot count it."""
    copies = environment.most_copies()
    if environment.env_copies or copies <= _COPIES_WEIGHED:
        return []
    with ExitStack() as stack, global_generators(0):
        sizes = []
        for _ in range(_COPIES_WEIGHED + 1):
            stack.enter_context(environment.unlimited()).reset(seed=0)
            sizes.append(resident_bytes())
    each = min(np.diff(sizes))
    if each * copies <= 4 * COPIES_BYTES:
        return []
    return [
        f"A copy of {environment.env_id} takes about {each / 1e6:,.0f} MB, and up to {copies} run side by side, "
        f"which is {each * copies / 1e9:.1f} GB for each job. Set env_copies to have fewer."
    ]


def _fixed_rollout(environment: Environment, actor: Actor, numbers: list[int], taken: dict[Any, Any]) -> list[Any]:
    """Step a copy for each of `numbers` in turn, with fixed seeds, and return what the first one gives.

    That changes with the other copies only if they share state. The actor chooses each copy's actions, since the
    environment may allow no others, and `taken` keeps them for the next call.
    """
    with ExitStack() as stack:
        running, seen = {}, []
        for number in numbers:
            env = stack.enter_context(environment.unlimited())
            with global_generators(number):
                running[number] = env, started(env, number)
        for step in range(_STEPS_COMPARED):
            for number, (env, rollout) in list(running.items()):
                with global_generators(step):
                    if (number, step) not in taken:
                        taken[number, step] = to_scalar(actions_of(actor, [rollout], np.random.default_rng(step))[0])
                reseed(env, step)
                with global_generators(step):
                    observation, reward, terminated, truncated, rollout.info = env.step(taken[number, step])
                rollout.observations.append(copied(observation))
                if number == numbers[0]:
                    seen.append((flattened(env.observation_space, [observation]).tolist(), reward))
                if terminated or truncated:
                    del running[number]
    return seen


def _share_state(environment: Environment, actor: Actor) -> bool:
    """Whether an episode that repeats when it runs alone changes beside a second copy of the environment."""
    taken: dict[Any, Any] = {}
    alone, _, again = (_fixed_rollout(environment, actor, [number], taken) for number in (0, 1, 0))
    return alone == again != _fixed_rollout(environment, actor, [0, 1], taken)


def dry_run(environment: Environment, actor: Actor) -> list[str]:
    """Run a task and its policy for a few seconds, raise any error of theirs, and return any warnings.

    Copies that share state are an error. Large copies, and episodes that one seed does not repeat, are a warning.
    """
    note_rehearsal(partial(episodes_repeat, environment, actor))
    began = time.monotonic()
    steps = len(short_rollout(environment, actor, 0, 0, _STEPS_COMPARED))
    affordable = int(_SECONDS * steps / (time.monotonic() - began))
    short_rollout(environment, actor, 1, 1, min(environment.limit() + _STEPS_PAST_LIMIT, affordable))
    warnings = _memory_warnings(environment) if takes_batches(actor) else []
    if not episodes_repeat(environment, actor):
        warnings.append(
            "One seed gave two different episodes, so the data will not repeat, and are collected from one copy at a "
            "time. Draw random numbers from self.np_random in the environment, and from the parameter rng in a policy "
            "function, which can keep state in its memory."
        )
    elif _share_state(environment, actor):
        raise StudyError(
            f"Copies of {environment.env_id} share their state, and we step many side by side. Keep it on the instance."
        )
    return warnings
