"""Choose the test rows of a deterministic task from many episodes, and keep only the episodes that they lie in."""

import numpy as np

from neural_td.core.arrays import Floats, Indices
from neural_td.tasks.episodes import Episodes

# Consecutive rows share their states, and so cost less to evaluate.
_BLOCK = 4


def sampled(episodes: list[Episodes], most: int, always: int, seed: int) -> tuple[list[Episodes], Indices, Floats]:
    """Return the episodes to keep, among them the first `always`; about `most` of their rows; and a weight for each.

    Blocks of rows are taken at even spacing through the episodes, in order of length. Unusually long episodes are rare
    and hold most of a network's error, so they get more rows, of less weight.
    """
    lengths = np.array([len(each.rewards) for each in episodes])
    order = np.argsort(lengths, kind="stable")
    owner = np.repeat(order, lengths[order])
    step = np.arange(len(owner)) - np.repeat(np.cumsum(lengths[order]) - lengths[order], lengths[order])
    weights, block = np.ones(len(owner)), np.arange(len(owner)) // _BLOCK
    if len(owner) > most:
        sizes, count = np.bincount(block, np.maximum(lengths / np.median(lengths), 1)[owner]), -(-most // _BLOCK)
        # A draw within each stretch, since one offset for all could meet the same step of every episode.
        marks = (np.arange(count) + np.random.default_rng(seed).random(count)) * sizes.sum() / count
        weights = (np.bincount(np.searchsorted(np.cumsum(sizes), marks), minlength=len(sizes)) / sizes)[block]
    drawn = np.flatnonzero(weights)
    kept = np.union1d(np.arange(min(always, len(episodes))), owner[drawn])
    rows = (np.cumsum(lengths[kept]) - lengths[kept])[np.searchsorted(kept, owner[drawn])] + step[drawn]
    return [episodes[number] for number in kept], rows, weights[drawn]
