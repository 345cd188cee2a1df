"""Problems with finitely many states: any `Chain`, and the classic tests of linear TD."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from neural_td import chains
from neural_td.core.arrays import Floats, Indices, check_choice, check_flag, positive_integer
from neural_td.core.moves import Moves
from neural_td.core.transitions import Transitions


@dataclass(frozen=True, eq=False)
class FiniteProblem:
    """Some moves, and the features of each state. A move that terminates leads to the next episode's first state."""

    moves: Moves
    features: Floats
    initial_weights: Floats | None = None

    @classmethod
    def of_chain(cls, chain: chains.Chain) -> Self:
        ends, source, target = np.nonzero(both := np.array([chain.continuing, chain.ends]))
        chances = both[ends, source, target]
        return cls(
            Moves(len(chain), source, target, chain.rewards[source], ends == 1, chances, chances), chain.features
        )

    @cached_property
    def visits(self) -> Floats:
        """The behaviour policy's stationary distribution."""
        return chains.Chain(self.moves.matrix(self.moves.behaviour), np.zeros(self.moves.size), 0).stationary

    def path(self, rng: np.random.Generator, count: int) -> tuple[Transitions, Indices]:
        """Sample the behaviour's path from its stationary distribution. Also return the number of each row's state."""
        moves, state, taken = self.moves, rng.choice(len(self.visits), p=self.visits), []
        order = np.argsort(moves.source, kind="stable")
        leaving = np.split(order, np.cumsum(np.bincount(moves.source))[:-1])
        bounds = [np.cumsum(moves.behaviour[each])[:-1] for each in leaving]
        for draw in rng.random(count):
            taken.append(leaving[state][bisect(bounds[state], draw)])
            state = moves.target[taken[-1]]
        states, next_states = self.features[moves.source[taken]], self.features[moves.target[taken]]
        ratios = moves.chances[taken] / moves.behaviour[taken]
        return Transitions(states, moves.rewards[taken], next_states, moves.terminated[taken], ratios), moves.source[
            taken
        ]


def walk(features: str = "tabular", off_policy: bool = False) -> FiniteProblem:
    """The five-state random walk. It starts in the middle, and its ends pay -1 and +1.

    It goes right with chance 0.5. Off-policy, the target does so with chance 0.6.
    """
    dependent = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 1, 1], [0, 0, 1.0]])
    choices = {"tabular": np.eye(5), "inverted": 1 - np.eye(5), "dependent": dependent}
    check_choice("features", features, choices)
    check_flag("off_policy", off_policy)
    rows, right = [], 0.6 if off_policy else 0.5
    for state in range(5):
        for step, chance in {-1: 1 - right, 1: right}.items():
            ends = state + step in (-1, 5)
            rows.append((state, 2 if ends else state + step, step * ends, ends, chance, 0.5))
    return FiniteProblem(
        Moves.of(5, rows), choices[features] / np.linalg.norm(choices[features], axis=1, keepdims=True)
    )


def boyan() -> FiniteProblem:
    """Boyan's chain. From state 12 it moves down by 1 or 2 for a reward of -3, and from 1 to the end for -2.

    Four features interpolate between the states 12, 8, 4 and 0.
    """
    steps = [(state, state - by, -3, 0.5) for state in range(2, 13) for by in (1, 2)] + [(1, 0, -2, 1.0)]
    rows = [(state - 1, (to or 12) - 1, reward, to == 0, chance, chance) for state, to, reward, chance in steps]
    return FiniteProblem(Moves.of(12, rows), np.maximum(1 - np.abs(np.arange(1, 13)[:, None] - [12, 8, 4, 0]) / 4, 0))


def baird(off_policy: bool = True) -> FiniteProblem:
    """Baird's star, with its usual features and first weights. It has no rewards.

    The behaviour goes to each of the seven states alike. The target goes to the last, unless it is on-policy.
    """
    check_flag("off_policy", off_policy)
    rows = [(state, to, 0.0, False, float(to == 6) if off_policy else 1 / 7, 1 / 7) for state, to in np.ndindex(7, 7)]
    features = np.c_[np.diag([2.0] * 6 + [1.0]), [1.0] * 6 + [2.0]]
    return FiniteProblem(Moves.of(7, rows), features, np.array([1.0] * 6 + [10.0, 1.0]))


def spiral() -> FiniteProblem:
    """The chain of Tsitsiklis and Van Roy (1997), on which on-policy TD diverges with `network: spiral`.

    Each of three states stays put or moves one place round a ring. It has no rewards, and one-hot features.
    """
    rows = [(state, (state - by) % 3, 0.0, False, 0.5, 0.5) for state, by in np.ndindex(3, 2)]
    return FiniteProblem(Moves.of(3, rows), np.eye(3))


def _of_family(family: Any, states: int, option: Any, features: int, seed: int) -> FiniteProblem:
    if isinstance(seed, bool) or not isinstance(seed, int) or seed < 0:
        raise ValueError(f"seed must be a whole number of at least 0, not {seed!r}")
    if not isinstance(option, int | float):  # only a laziness gets here unchecked
        raise ValueError(f"laziness must be a number, not {option!r}")
    return FiniteProblem.of_chain(family(states, option, features=features, seed=seed))


def garnet(states: int = 20, branching: int = 3, features: int = 5, seed: int = 0) -> FiniteProblem:
    positive_integer("branching", branching)
    return _of_family(chains.garnet, states, branching, features, seed)


def reversible(states: int = 20, laziness: float = 0, features: int = 5, seed: int = 0) -> FiniteProblem:
    return _of_family(chains.reversible, states, laziness, features, seed)


def cyclic(states: int = 20, laziness: float = 0, features: int = 5, seed: int = 0) -> FiniteProblem:
    return _of_family(chains.cyclic, states, laziness, features, seed)
