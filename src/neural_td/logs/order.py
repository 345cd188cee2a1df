"""Infer which row of a log follows which, also when parallel environments wrote their rows in turn."""

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.logs.rows import Rows

# Rows are in order if this share of them leads into the next.
IN_ORDER = 0.75
_MOST_ENVS, _ROWS_TRIED = 1024, 2000


def leads_into(next_states: Floats, rows: Indices, states: Floats, following: Indices) -> Flags:
    """Whether the next state of each of `rows` equals, up to rounding, the state of its row in `following`."""
    same = np.ones(len(rows), bool)
    for there, here in zip(next_states.T, states.T, strict=True):
        same &= np.isclose(here[following], there[rows], rtol=1e-6, atol=1e-6 * np.ptp(here))
    return same


def state_hashes(states: Floats) -> Floats:
    """A hash of each state, as a float. States that are equal in float32 have the same hash."""
    total, rng = np.zeros(len(states)), np.random.default_rng(0)
    for column in states.T:
        total += rng.uniform(1, 2) * column.astype(np.float32).astype(np.float64)
    return total


def _infer_envs(rows: Rows) -> Indices | None:
    """Each row's environment, if some number of them (perhaps 1) wrote their rows in turn. Otherwise None."""
    if rows.next_states is None:
        in_blocks = rows.episodes is None or np.mean(np.diff(rows.episodes, prepend=0) == 0) >= 0.5
        parts = pd.factorize(rows.places["file"])[0] if "file" in rows.places and rows.episodes is None else 0
        return parts + np.zeros(len(rows), int) if in_blocks else None
    head = slice(_ROWS_TRIED + _MOST_ENVS)
    here, there = state_hashes(rows.states[head]), state_hashes(rows.next_states[head])
    ordinary = np.flatnonzero(~(rows.terminated | rows.truncated)[:_ROWS_TRIED])
    shares = [
        np.mean(here[tried + envs] == there[tried]) if len(tried := ordinary[ordinary + envs < len(here)]) else 0
        for envs in range(1, min(_MOST_ENVS, len(here) // 4) + 1)
    ]
    if max(shares, default=0) < IN_ORDER:
        return None
    return np.arange(len(rows)) % (1 + np.argmax(np.array(shares) >= 0.99 * max(shares)))


def _next_in_group(groups: Indices) -> Indices:
    """For each row, the next row of its group, or -1."""
    order, following = np.argsort(groups, kind="stable"), np.full(len(groups), -1)
    following[order[:-1]] = np.where(np.diff(groups[order]) == 0, order[1:], -1)
    return following


def _in_order(rows: Rows, groups: Indices) -> bool:
    """Whether most rows lead into the next row of their group."""
    following = _next_in_group(groups)
    tried = np.flatnonzero((following >= 0) & ~rows.terminated & ~rows.truncated)
    if rows.next_states is None or not len(tried):
        return True
    return bool(leads_into(rows.next_states, tried, rows.states, following[tried]).mean() >= IN_ORDER)


def infer_order(rows: Rows) -> tuple[Indices, Indices]:
    """Return each row's group, and the row that its environment wrote next, or -1.

    No episode spans two groups. Where a row's environment is unknown, an episode is followed by the one that began
    next.
    """
    episodes = np.zeros(len(rows), int) if rows.episodes is None else rows.episodes
    envs = _infer_envs(rows) if rows.envs is None or not np.ptp(rows.envs) else rows.envs
    groups = pd.factorize(episodes)[0]
    if envs is not None and (envs is rows.envs or rows.episodes is None or not _in_order(rows, groups)):
        groups = pd.factorize(envs * (episodes.max() + 1) + episodes)[0]
    if envs is not None:
        return groups, _next_in_group(envs)
    order, following = np.argsort(groups, kind="stable"), np.full(len(rows), -1)
    following[order[:-1]] = order[1:]
    return groups, following
