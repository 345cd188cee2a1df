"""Find rows and episodes that were logged more than once, and tell them from those that a task repeats by chance."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.logs.flags import changes

# Copies are left out only if this many distinct episodes remain. Fewer may be all that a task has.
_FEWEST_DISTINCT = 10
# A repetition is a copy if chance gives one like it in fewer logs than this.
_BY_CHANCE = 1e-6
# What comes at most this many times is no habit of a discrete task.
_RARE = 4


def row_hashes(arrays: Iterable[Any]) -> Indices:
    """A hash of each row of some arrays."""
    total = np.uint64(0)
    for array in arrays:
        for column in array.reshape(len(array), -1).T:
            total = pd.util.hash_array(pd.util.hash_array(np.ascontiguousarray(column)) + total)
    return np.asarray(total)


def stretch_hashes(hashes: Indices, starts: Indices) -> Indices:
    """A hash of each stretch of rows, given the rows' hashes and the first row of each stretch."""
    position = np.arange(len(hashes)) - np.repeat(starts, np.diff(starts, append=len(hashes)))
    return np.add.reduceat(row_hashes([hashes, position]), starts)


def _whole_repeats(hashes: Indices, distinct_episodes: int) -> Flags:
    """Flag all but one copy, if every distinct entry comes a multiple of the same number of times."""
    codes = pd.factorize(hashes)[0]
    counts = np.bincount(codes)
    times = int(np.gcd.reduce(counts))
    # Each count is even by chance half of the time. That all are the same is far less likely.
    needed = 3 if np.ptp(counts) == 0 and len(counts) >= 3 * _FEWEST_DISTINCT else -np.log2(_BY_CHANCE)
    if times == 1 or distinct_episodes < needed:
        return np.zeros(len(codes), bool)
    if not np.ptp(codes.reshape(-1, times), axis=1).any():  # each entry is followed by its copies
        return np.arange(len(codes)) % times > 0
    return pd.Series(codes).groupby(codes).cumcount().to_numpy() >= (counts // times)[codes]


def _tries_each_start(arrays: dict[str, Any], copies: Flags) -> bool:
    """Whether these are rather the many runs of a deterministic, discrete task from each of its starts in turn."""
    if copies.mean() < 0.8 or (arrays["obs"] % 1).any():
        return False
    outcomes = [arrays[role] for role in ("obs", "reward", "next_obs") if role in arrays]
    return len(pd.unique(row_hashes(outcomes))) == len(pd.unique(row_hashes([arrays["obs"]])))


def repeated_rows(arrays: dict[str, Any], valid: Flags, ends: Flags) -> Flags:
    """Flag the copies in a log that has every valid row, with its ids and its step, several times in any order."""
    hashes, copies = row_hashes(arrays.values())[valid], np.zeros(len(valid), bool)
    episodes = arrays["episode"][valid] if "episode" in arrays else hashes[ends[valid]]
    copies[valid] = _whole_repeats(hashes, len(pd.unique(episodes)))
    return np.zeros_like(copies) if "episode" not in arrays and _tries_each_start(arrays, copies) else copies


def _repeated_runs(hashes: Indices) -> Flags:
    """Flag the episodes that repeat a run of earlier ones, if the run is too long to come twice by chance."""
    codes, count = pd.factorize(hashes)[0], len(hashes)
    times, copies = np.bincount(codes)[codes], np.zeros(count, bool)
    surprises = np.log(count / times) * changes(codes)  # in a sorted log, equal episodes follow each other
    runs, length = hashes, 1  # the hash of the run of `length` episodes from each episode on
    while len(runs) > 1 and (again := pd.Series(runs).duplicated().to_numpy()).any():
        # Common episodes may follow each other by some rule, so they count only in a run over much of the log.
        total = np.r_[0, np.cumsum(surprises if length > count / 8 else surprises * (times <= _RARE))]
        unlikely = np.flatnonzero(again & (total[length:] - total[:-length] > np.log(count**2 / _BY_CHANCE)))
        covering = np.bincount(unlikely, minlength=count + 1) - np.bincount(unlikely + length, minlength=count + 1)
        copies |= np.cumsum(covering)[:count] > 0
        more = min(-(-length // 2), len(runs) - 1)
        runs, length = row_hashes([runs[:-more], runs[more:]]), length + more
    return copies


def repeated_episodes(arrays: dict[str, Any], kept: Flags, lengths: Indices) -> Flags:
    """Flag the rows of the episodes that are copies. The `kept` rows of `arrays` form episodes of these lengths."""
    hashes = stretch_hashes(row_hashes(arrays.values())[kept], np.cumsum(lengths) - lengths)
    episodes = _whole_repeats(hashes, len(pd.unique(hashes)))
    if not episodes.any():
        episodes = _repeated_runs(hashes)
    copies = np.zeros(len(kept), bool)
    if np.sum(~episodes) >= _FEWEST_DISTINCT:
        copies[kept] = np.repeat(episodes, lengths)
    return np.zeros_like(copies) if _tries_each_start(arrays, copies) else copies


def _is_discrete(values: Floats, hashes: Indices) -> bool:
    """Whether rows come many times each, and no column takes a fraction of its own in most of the distinct ones."""
    codes = pd.factorize(hashes)[0]
    if np.median(np.bincount(codes)) <= _RARE:
        return False
    distinct = values[~pd.Series(codes).duplicated().to_numpy()]
    fractions = [len(pd.unique(column[column % 1 != 0])) for column in distinct.T]
    return max(fractions) < max(100, len(distinct) / 2)


def copy_groups(states: Floats, rewards: Floats, lengths: Indices) -> Indices:
    """Number the stretches of rows that have these lengths, with one number for copies of each other.

    A discrete task repeats itself by chance, so there no stretch is a copy.
    """
    hashes = row_hashes([states, rewards])
    groups = pd.factorize(stretch_hashes(hashes, np.cumsum(lengths) - lengths))[0]
    if not _FEWEST_DISTINCT <= groups.max() + 1 < len(lengths) or _is_discrete(np.c_[states, rewards], hashes):
        return np.arange(len(lengths))
    return groups
