"""The transitions of a finite problem, each with its chance under the target policy and under the behaviour policy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from neural_td.core.arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Moves:
    """A row for each way to leave a state, among `size` numbered states. Several rows may join the same two."""

    size: int
    source: Indices
    target: Indices
    rewards: Floats
    terminated: Flags
    chances: Floats  # under the target policy
    behaviour: Floats  # under the behaviour policy

    @classmethod
    def of(cls, size: int, rows: Iterable[tuple[int, int, float, bool, float, float]]) -> Self:
        """Gather rows that hold the fields in order."""
        kinds = (int, int, float, bool, float, float)
        columns: list[Any] = [
            np.array(column, kind) for column, kind in zip(zip(*rows, strict=True), kinds, strict=True)
        ]
        return cls(size, *columns)

    @classmethod
    def of_table(cls, table: Any, starts: Iterable[int], policies: Callable[[int], tuple[Floats, Floats]]) -> Self:
        """Read the moves that can be reached from `starts` in the table `P` of a gymnasium toy-text task.

        `policies` gives a state's action probabilities, under the target policy and under the behaviour policy.
        """
        states, rows = list(map(int, starts)), []
        for state in states:  # it grows
            target, behaviour = policies(state)
            for action in np.flatnonzero(behaviour):
                for chance, following, reward, ends in (each for each in table[state][action] if each[0] > 0):
                    rows.append((state, following, reward, ends, chance * target[action], chance * behaviour[action]))
                    states += [int(following)] * (not ends and following not in states)
        return cls.of(len(table), rows)

    def matrix(self, chances: Floats) -> Floats:
        """Add up a number for each move, into a matrix that is indexed [source, target]."""
        sums = np.bincount(self.source * self.size + self.target, chances, self.size**2)
        return sums.astype(float).reshape(self.size, self.size)

    @property
    def continuing(self) -> Floats:
        """The target policy's chance of going from each state to each other without a termination."""
        return self.matrix(self.chances * ~self.terminated)

    @property
    def expected_rewards(self) -> Floats:
        """The target policy's mean reward for leaving each state."""
        return np.bincount(self.source, self.chances * self.rewards, self.size).astype(float)


def solved_values(continuing: Floats, rewards: Floats, gamma: float) -> Floats:
    """Solve the Bellman equation (Eq. 1) for the true value of each state."""
    return np.linalg.solve(np.eye(len(rewards)) - gamma * continuing, rewards)
