"""The transitions that TD learns from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from neural_td.core.arrays import Flags, Floats, finite


@dataclass(eq=False, init=False)
class Transitions:
    """A dataset of transitions (s, r, s'), one per row. `len` gives the number of rows.

    Each argument is copied into the attribute of the same name: as float64, or as bool for `terminated`.

    Args:
        states: The states s, with shape (n, features).
        rewards: The rewards r, with shape (n,).
        next_states: The next states s', with the shape of `states`.
        terminated: Whether each transition ended its episode, so that the value of s' counts as 0. Reaching a time
            limit is not a termination. By default no transition terminates.

    Raises:
        ValueError: If there are no rows, the shapes disagree, an entry is not finite and within ±1e12, or `terminated`
            is not boolean.
    """

    states: Floats
    rewards: Floats
    next_states: Floats
    terminated: Flags

    def __init__(
        self,
        states: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        terminated: ArrayLike | None = None,
    ) -> None:
        self.states = finite("states", states, 2)
        self.rewards = finite("rewards", rewards, 1)
        self.next_states = finite("next_states", next_states, 2)
        flags = np.zeros(len(self.states)) if terminated is None else finite("terminated", terminated, 1)
        if self.states.size == 0:
            raise ValueError(f"states is empty: its shape is {self.states.shape}")
        if self.next_states.shape != self.states.shape:
            raise ValueError(f"next_states has shape {self.next_states.shape}, states {self.states.shape}")
        for name, column in {"rewards": self.rewards, "terminated": flags}.items():
            if len(column) != len(self.states):
                raise ValueError(f"{name} has {len(column)} rows, but states has {len(self.states)}")
        if not np.isin(flags, (0, 1)).all():
            raise ValueError("terminated must hold only true and false, or 1 and 0")
        self.terminated = flags.astype(bool)

    def __len__(self) -> int:
        return len(self.rewards)
