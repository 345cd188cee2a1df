"""The exact model of an environment that has a transition table, as gymnasium's toy-text tasks do."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from gymnasium import spaces, wrappers

from neural_td.core.arrays import Floats
from neural_td.core.moves import Moves
from neural_td.tasks.behaviour import EpsilonGreedy
from neural_td.tasks.environments import Environment
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.guard import Guard
from neural_td.tasks.randomness import random_state, wrapper_stack
from neural_td.tasks.rollouts import Actor, reads_info

_MOST_STATES, _MOST_STEPS = 2000, 100_000
# A policy function counts as deterministic if it draws nothing, and gives one action this many times in each state.
_CALLS = 100
# These change no state and no reward.
_HARMLESS = (Guard, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)


class NoTable(Exception):
    """Why an environment's table gives no exact values."""


def _probabilities(actor: Actor, state: int, actions: int) -> Floats:
    if known := getattr(actor, "probabilities", None):
        return known([np.array(state)])[0]
    if reads_info(actor):
        raise NoTable("the policy reads info, which the table does not give")
    rng = np.random.default_rng(state)
    before = random_state(rng=rng)
    taken = np.unique(actor([np.array(state)] * _CALLS, rng, [{}] * _CALLS))
    if len(taken) > 1 or random_state(rng=rng) != before or getattr(actor, "has_memory", True):
        raise NoTable("the policy's action probabilities are unknown")
    return np.eye(actions)[taken[0]]


def _check_against(moves: Moves, seen: Episodes) -> None:
    """Raise `NoTable` unless each move was seen about as often as the table says."""
    chances: dict[Any, float] = defaultdict(float)
    for *move, chance in zip(moves.source, moves.target, moves.rewards, moves.terminated, moves.behaviour, strict=True):
        chances[*move] += chance
    sources = seen.states.argmax(axis=1)
    counts = Counter(zip(sources, seen.next_states.argmax(axis=1), seen.rewards, seen.terminated, strict=True))
    visits = np.bincount(sources, minlength=moves.size)
    expected = {move: visits[move[0]] * chance for move, chance in chances.items()}
    if set(counts) - set(chances) or any(abs(counts[move] - n) > 6 * n**0.5 + 6 for move, n in expected.items()):
        raise NoTable("its steps do not follow its table")


def exact_model(
    environment: Environment, actor: Actor, explorer: EpsilonGreedy | None, training: Episodes
) -> tuple[Moves, Floats] | None:
    """Return the task's moves, and the behaviour's expected visits to each state within the time limit.

    It returns None for an environment without a table, and raises `NoTable` for one whose table cannot be used.
    """
    with environment.unlimited() as env:
        task, *around = wrapper_stack(env)
        table, both = getattr(task, "P", None), (env.observation_space, env.action_space)
    if not (isinstance(table, dict | list) and all(isinstance(x, spaces.Discrete) and not x.start for x in both)):
        return None
    (size, actions), firsts = map(spaces.flatdim, both), np.cumsum(training.lengths) - training.lengths
    if not all(isinstance(each, _HARMLESS) for each in around):
        raise NoTable("a wrapper may change its steps")
    if size > _MOST_STATES:
        raise NoTable(f"it has more than {_MOST_STATES:,} states")
    start = np.asarray(getattr(task, "initial_state_distrib", training.states[firsts].mean(axis=0)), float)

    def policies(state: int) -> tuple[Floats, Floats]:
        target = _probabilities(actor, state, actions)
        return target, explorer.probabilities(target) if explorer else target

    try:
        moves = Moves.of_table(table, np.flatnonzero(start), policies)
    except (LookupError, TypeError, ValueError):
        raise NoTable("its P is not a table of (probability, next state, reward, terminated)") from None
    _check_against(moves, training)
    going_on, visits = moves.matrix(moves.behaviour * ~moves.terminated), np.zeros(size)
    for _ in range(min(environment.limit(), _MOST_STEPS)):
        visits, start = visits + start, start @ going_on
    return moves, visits
