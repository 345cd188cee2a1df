"""Episodes stored one after another, with their Monte Carlo returns."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.core.transitions import Transitions
from neural_td.pipeline.artifacts import load_arrays, save_arrays

# A return is followed until the discount has fallen below this.
NEGLIGIBLE = 1e-4
# A sample takes at most this many consecutive rows. Multiples of the golden ratio fill [0, 1) evenly.
_BLOCK, _GOLDEN = 10, (5**0.5 - 1) / 2


def horizon(gamma: float) -> int:
    """The fewest steps h with γ^h < NEGLIGIBLE."""
    return math.floor(math.log(NEGLIGIBLE) / math.log(gamma)) + 1 if gamma else 1


@dataclass(frozen=True, eq=False)
class Episodes:
    """The transitions of whole episodes, with raw observations and rewards.

    No row spans a reset: `next_states` is the true successor. An episode's *tail* is the rewards that followed its time
    limit, which serve only to complete its returns.
    """

    states: Floats
    rewards: Floats
    next_states: Floats
    terminated: Flags
    lengths: Indices  # rows in each episode; one that ends unterminated met the time limit
    tail_rewards: Floats  # what each episode earned when it was run on past the time limit
    tail_lengths: Indices
    complete: Flags  # the episode terminated, in its rows or in its tail
    ratios: Floats | None = None  # of off-policy rows

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Concatenate several sets of episodes."""
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()})

    @classmethod
    def of_path(cls, path: Transitions) -> Self:
        """Cut a path into episodes: at its flags, and wherever a row does not go on from the one before."""
        jumps = ~np.isclose(path.next_states[:-1], path.states[1:], 1e-6, 1e-9).all(axis=1)
        lasts = np.flatnonzero(path.terminated | path.truncated | np.r_[jumps, True])
        rows, no_tails = (path.states, path.rewards, path.next_states, path.terminated), (np.zeros(0), 0 * lasts)
        return cls(*rows, np.diff(lasts, prepend=-1), *no_tails, path.terminated[lasts], path.ratios)

    def _arrays(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if each is not None}

    def transitions(self, rows: Indices | slice = slice(None)) -> Transitions:
        truncated = np.isin(np.arange(len(self.rewards)) + 1, np.cumsum(self.lengths)) & ~self.terminated
        columns = (self.states, self.rewards, self.next_states, self.terminated, self.ratios, truncated)
        given: list[Any] = [None if each is None else each[rows] for each in columns]
        return Transitions(*given)

    def save(self, path: Path) -> None:
        save_arrays(path, {}, **self._arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_arrays(path)[1])

    def _steps_seen(self) -> Indices:
        """The number of rewards that are known from each row on, its episode's tail included."""
        return np.repeat(np.cumsum(self.lengths) + self.tail_lengths, self.lengths) - np.arange(len(self.rewards))

    def returns(self, gamma: float) -> tuple[Floats, Floats]:
        """The discounted return from s, and from s', of each row. NaN where more than a negligible part is unknown."""
        episodes = np.split(self.rewards, np.cumsum(self.lengths)[:-1])
        tails = np.split(self.tail_rewards, np.cumsum(self.tail_lengths)[:-1])
        values, next_values = [], []
        for rewards, tail in zip(episodes, tails, strict=True):
            returns = [float(tail @ gamma ** np.arange(len(tail)))]
            for reward in rewards[::-1].tolist():
                returns.append(reward + gamma * returns[-1])
            values += returns[:0:-1]
            next_values += returns[-2::-1]
        known = np.repeat(self.complete, self.lengths) | (self._steps_seen() >= horizon(gamma))
        return np.where(known, values, np.nan), np.where(known, next_values, np.nan)

    def discounts_left(self, gamma: float) -> Floats:
        """The weight, in each row's true value, of the rewards that came too late to be seen."""
        return np.where(np.repeat(self.complete, self.lengths), 0.0, gamma ** self._steps_seen())

    def scored(self, gamma: float) -> Indices:
        """The rows on which errors are measured: those with a return, or all if none has one."""
        known = np.isfinite(self.returns(gamma)[0])
        return np.flatnonzero(known | ~known.any())

    def sample(self, rows: Indices, most: int) -> tuple[Indices, Floats]:
        """Choose about `most` of these rows, some from every episode, and weight each by how many it stands for.

        They come in short blocks of consecutive rows, which share their states and so cost half as much to evaluate.
        The blocks are evenly spaced around each episode, from an offset that shifts from one episode to the next.
        """
        if len(rows) <= most:
            return rows, np.ones(len(rows))
        episode_of = np.searchsorted(np.cumsum(self.lengths), rows, side="right")
        chosen, weights = [], []
        for number, own in enumerate(np.split(rows, np.flatnonzero(np.diff(episode_of)) + 1)):
            quota = len(own) * most / len(rows)
            count = math.ceil(quota / _BLOCK)
            starts = (np.arange(count) + number * _GOLDEN % 1) * len(own) // count
            places = np.unique((starts.astype(int)[:, None] + np.arange(max(1, round(quota / count)))) % len(own))
            chosen.append(own[places])
            weights.append(np.full(len(places), len(own) / len(places)))
        return np.concatenate(chosen), np.concatenate(weights)

    def level_and_spread(self, gamma: float, rows: int) -> tuple[float, float]:
        """The mean and the standard deviation of the returns of the first `rows` rows.

        A truncated return is bootstrapped from that mean.
        """
        cut_off = replace(self, complete=np.ones_like(self.complete)).returns(gamma)[0][:rows]
        discounts = self.discounts_left(gamma)[:rows]
        level = cut_off.mean() / (1 - discounts.mean())
        return float(level), float(np.std(cut_off + discounts * level))
