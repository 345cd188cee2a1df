"""Find the rows that cross a reset, which are no transitions of the task, and make a `Log` of the others.

They come in two forms. An episode's last row may have the next episode's start as its next state. Or the reset has
a row of its own, from the final state to that start and with a reward of 0, as in gymnasium's vector environments.
In both, the row that ends an episode leads into another row.

Leaving out a true transition costs little, as long as what is left out does not depend on where it led. So where it
is not clear, rows are left out.
"""

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.errors import DataError
from neural_td.logs import diagnostics
from neural_td.logs.log import Log
from neural_td.logs.order import infer_order, leads_into, state_hashes
from neural_td.logs.rows import Rows

# If this share of the episodes' last rows leads into the following row, the logger writes resets that way.
_SYSTEMATIC = 0.9
# One kind of step is the reset if it is this many times as long as the other.
_CLEARLY_LONGER = 1.5


def _isin(values: Floats, others: Floats) -> Flags:
    return np.array(pd.Series(values).isin(others))


class _Boundaries:
    """The tests that locate the resets around `ends`, the last rows of a log's episodes."""

    def __init__(self, rows: Rows, next_states: Floats, following: Indices, ends: Flags) -> None:
        self.rows, self.next_states, self.following, self.ends = rows, next_states, following, ends
        self._here, self._there = state_hashes(rows.states), state_hashes(next_states)

    def linked_rows(self) -> tuple[Flags, Flags]:
        """Flag the episodes' last rows that lead into another row, and the rows that they lead into."""
        # In rows of any order: no ordinary step reaches this next state, and yet a row starts from it.
        reached = _isin(self._there, self._there[~self.ends])
        before = self.ends & ~reached & _isin(self._there, self._here)
        after = _isin(self._here, self._there[before])
        known = ~np.isnan(self._there)
        for kind in (self.ends & self.rows.terminated, self.ends & ~self.rows.terminated):
            tried = np.flatnonzero(kind & known & (self.following >= 0))
            leads = leads_into(self.next_states, tried, self.rows.states, self.following[tried])
            if len(tried) and leads.mean() >= _SYSTEMATIC:
                before |= kind & known
                after[self.following[tried[leads]]] = True
        return before, after

    def _mean_step(self, which: Flags) -> float:
        return float(np.nanmean(diagnostics.step_lengths(self.rows.states, self.next_states, which)))

    def reset_rows(self, before: Flags, after: Flags) -> tuple[bool, bool]:
        """Whether the reset may be in the last rows of episodes (`before`), and whether in the rows `after` them."""
        idle = after & (self.rows.rewards == 0) & ~self.rows.terminated
        only_there = bool(self.rows.rewards[~idle].all())  # no step of the task has a reward of 0
        if (after & ~idle).any():
            # Where it is not known which environment wrote a row, their first episodes are among these.
            return True, only_there and idle.sum() >= after.sum() / 2
        after = after & ~np.isnan(self._there)
        if not after.any():
            return True, False
        starts = np.delete(self._here, self.following[self.following >= 0])  # those of the first rows
        in_before, in_after = _isin(self._here[after], starts).all(), _isin(self._there[after], starts).all()
        if in_before != in_after:
            return bool(in_before), bool(in_after)
        if only_there:
            return False, True
        step_before, step_after = self._mean_step(before), self._mean_step(after)
        return not step_after > _CLEARLY_LONGER * step_before, not step_before > _CLEARLY_LONGER * step_after


def _unfilled(rows: Rows, following: Indices) -> Flags:
    """Flag the rows at the end of a replay buffer that hold nothing but zeros."""
    empty = ~(rows.states.any(axis=1) | (rows.rewards != 0) | rows.terminated | rows.truncated)
    if rows.next_states is not None:
        empty &= ~rows.next_states.any(axis=1)
    found = np.zeros(len(rows), bool)
    for last in np.flatnonzero((following < 0) & empty):
        own = np.arange(last + 1) if rows.envs is None else np.flatnonzero(rows.envs == rows.envs[last])
        tail = own[np.logical_and.accumulate(empty[own][::-1])[::-1]]
        found[tail] = len(tail) >= 10
    return found & (np.sum(empty & ~found) < 10)  # otherwise such rows are part of the task


def _check_steps(rows: Rows, following: Indices, ends: Flags) -> None:
    """Raise a `DataError` if the step column has gaps, when next states are taken from the following rows."""
    if rows.steps is None or len(rows.steps) != len(rows):
        return
    gaps = rows.steps[following] - rows.steps
    counts = not (rows.steps % 1).any()
    if (bad := ((gaps != 1) if counts else (gaps <= 0)) & ~ends & (following >= 0) & ~np.roll(ends, 1)).any():
        row = int(bad.argmax())
        raise DataError(
            f"there are no next states, and step {rows.steps[row]:g} ({rows.place(row)}) is followed by step "
            f"{rows.steps[following[row]]:g}. Give every step of each episode in order, or give the next states."
        )


def without_resets(rows: Rows) -> Log:
    """Make a `Log` of the rows that are transitions of the task, and add warnings about the rest to `rows`."""
    groups, following = infer_order(rows)
    unfilled = _unfilled(rows, following)
    following[unfilled | unfilled[following]] = -1
    ends = rows.terminated | rows.truncated | ((following >= 0) & (groups[following] != groups))
    _check_steps(rows, following, ends)
    next_states = rows.next_states
    if next_states is None:
        next_states = np.where(following[:, None] >= 0, rows.states[following], np.nan)
    missing = np.isnan(next_states).any(axis=1)
    if (bad := missing & ~ends & (following >= 0)).any():
        raise DataError(
            f"{rows.place(int(bad.argmax()))} has no next state, though its episode goes on. Give it one, or mark the "
            "row as terminated if the task ended there, or as truncated if it was cut off."
        )

    boundaries = _Boundaries(rows, next_states, following, ends)
    before, after = boundaries.linked_rows()
    in_before, in_after = boundaries.reset_rows(before, after)
    crossing, own_rows = before & in_before & ~rows.terminated, after & in_after & (rows.rewards == 0)
    lacking = missing
    if rows.next_states is None:
        lacking = missing | rows.terminated
        missing, crossing = missing | crossing, np.zeros(len(rows), bool)
    reasons = {
        "they hold only zeros, as the unfilled end of a buffer does": unfilled,
        "each is the step that a vector environment spends on a reset, from a final state and with no reward": own_rows,
        "each ends an episode that was cut off, and its next state is where another episode starts. That is how a "
        "reset looks; if the task ran on instead, little is lost": crossing,
        "each ends an episode that was cut off, and has no next state": missing & ~rows.terminated,
    }
    left_out = np.zeros(len(rows), bool)
    for reason, found in reasons.items():
        if (found := found & ~left_out).any():
            count, first = f"{found.sum():,} of {len(rows):,} rows", rows.place(int(found.argmax()))
            rows.warnings.append(f"Left out {count} (the first: {first}): {reason}.")
        left_out |= found
    if left_out.all():
        raise DataError(f"no row is a transition of the task. {' '.join(rows.warnings)}")

    after_the_end = np.zeros(len(rows), bool)
    after_the_end[following[rows.terminated & (following >= 0)]] = True
    if lacking.any():  # such a row is kept only after a termination, where any state will do
        next_states[lacking] = rows.states[lacking]
    cut = rows.truncated | ((following >= 0) & left_out[following])
    log = Log(rows, next_states, cut, groups, kept=~left_out, post_terminal=own_rows & after_the_end)
    rows.warnings += diagnostics.warnings_about(log)
    return log
