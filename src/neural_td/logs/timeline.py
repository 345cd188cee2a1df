"""A log's rows in the order of time, with all that the log states about them. Nothing here looks for patterns."""

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.errors import DataError
from neural_td.logs.copies import repeated_rows
from neural_td.logs.flags import MOST, after, before, changes, count_in_run, share
from neural_td.logs.names import ENDS, FLAGS
from neural_td.logs.order import Order, end_flags, environments, first_step, leads_into, order_of, state_hashes
from neural_td.logs.rows import Rows

COPIES = "they are copies of earlier rows"


def _shift(prefix: str) -> int:
    """By how many rows `previous:` or `next:` moves a column."""
    return ("previous:" in prefix) - ("next:" in prefix)


def _mask(rows: Rows, envs: Indices) -> Flags:
    """Flag the rows that the mask allows, or what the user said in place of a mask."""
    layout, valid = rows.layout, pd.Series(rows.arrays.get("valid", np.ones(len(rows), bool)))
    if filled := layout.number("valid", "first"):
        valid = valid.groupby(envs).cumcount() < filled
    elif layout.says("valid", "nonzero"):
        valid &= ~rows.all_zero()
    elif shift := _shift(layout.prefixes.get("valid", "")):
        valid = valid.groupby(envs).shift(shift, fill_value=True)
    return valid.to_numpy()


def _before_masked_rows(rows: Rows, valid: Flags, envs: Indices, backwards: bool) -> Flags:
    """Flag the rows after which the mask takes a row out of their episode."""
    if valid.all():
        return ~valid
    ids = pd.Series(rows.arrays.get("episode", 0 * envs))
    ids = ids.where(ids.isin(ids[valid])).ffill()  # a masked row need not have an id
    return (
        pd.Series(~valid).groupby([envs, ids], dropna=False).shift(1 if backwards else -1, fill_value=False).to_numpy()
    )


class Timeline:
    """The rows of a log in the order of time, less masked rows and copies. Each array has an entry for each row.

    Attributes:
        order: The row's index in the input.
        next_states: As logged, or else the following row's state. NaN if there is neither.
        here: A hash of the state, and `there` one of the next state.
        last: Whether the record of its environment stops after it.
        heads: Whether a record begins with it, which says nothing of its episode.
        stated: Whether an id, a step, a start flag or a final state says that its episode has no further row.
        gap: Whether the steps or the mask say that rows are missing after it.
        uneven: Whether the step skips after it, in a log where that is so common that the steps state no gaps.
        linked: Whether its next state is the following row's state.
        broken: Whether it has a next state, and that is not so.
        overrun: Whether it follows an end flag within its own stated episode.
        flags_unknown: Whether its end flags were to come from a neighbouring row that the log lacks.
        kept: Whether it has not been left out.
        has_ids: Whether ids or flags say which rows are one episode, and `states_episodes` whether those or steps do.
        overlapping: Whether the episodes' rows overlap in the input, with no environment to say which followed which.
        ordered: Whether most rows lead into the following one.
        left_out: For each reason, the indices in the input of the rows that were left out for it.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows, self.layout, self.has_next = rows, rows.layout, "next_obs" in rows.arrays
        envs, backwards = environments(rows, rows.arrays.get("valid", np.ones(len(rows), bool)))
        self.valid = _mask(rows, envs)
        if not self.valid.any():
            raise DataError("no row is marked as valid")
        copies = repeated_rows(rows.arrays, self.valid, end_flags(rows.arrays))
        self.left_out = {"they are marked as not valid": np.flatnonzero(~self.valid), COPIES: np.flatnonzero(copies)}
        order = order_of(rows, self.valid & ~copies, envs, backwards)
        self.order, self.never = order.rows, np.zeros(len(order.rows), bool)
        as_it_is = len(self.order) == len(rows) and (np.diff(self.order) > 0).all()
        self.arrays = {role: each if as_it_is else each[self.order] for role, each in rows.arrays.items()}
        self.gap = _before_masked_rows(rows, self.valid, envs, backwards)[self.order]
        self._find_records(order)
        self._move_columns()
        self._read_flags()
        self._read_steps(order.steps_restart)
        self._link()

    def _find_records(self, order: Order) -> None:
        self.last = changes(order.envs)
        self.last[-1] = True
        if "file" in self.rows.places and not {"next_obs", "episode", "step"} & set(self.arrays):
            self.last |= changes(pd.factorize(self.rows.places["file"])[0][self.order])  # nothing joins two files
        self.heads, self.stated = after(self.last, True), changes(order.episodes) & ~self.last
        rank = np.cumsum(np.bincount(self.order, minlength=len(self.rows)))[self.order]
        self.overlapping = share(np.abs(np.r_[np.diff(rank), 0]) > 1, self.stated) > 0.25 and not order.envs.any()
        if self.overlapping:  # each episode that began before any had ended is some environment's first
            self.heads |= after(self.stated) & (self.order < self.order[self.stated | self.last].min())

    def _move_columns(self) -> None:
        """Apply `next:` and `previous:`, which take a column's entries from the neighbouring rows."""
        self.flags_unknown = self.never
        for role, prefix in self.layout.prefixes.items():
            if (shift := _shift(prefix)) and role != "valid":
                lacking = after(self.last | self.gap, True) if shift > 0 else self.last | self.gap
                filler = role == "start" if role in FLAGS else np.nan
                self.arrays[role] = np.where(lacking, filler, np.roll(self.arrays[role], shift))
                self.flags_unknown = self.flags_unknown | (lacking & (role in ENDS))
        self.states, self.rewards = self.arrays["obs"], self.arrays["reward"]

    def _read_flags(self) -> None:
        done, truncated, self.final = (self.arrays.get(role, self.never) for role in ("done", "truncated", "final"))
        terminated = self.arrays.get("terminated", done & ~truncated & (not self.layout.says("terminated", "none")))
        self.terminated = (terminated | before(terminated & self.final)) & ~self.final
        self.truncated = (truncated | done) & ~self.terminated & ~self.final
        self.stated |= (before(self.arrays.get("start", self.never)) | self.final) & ~self.last
        self.kept = ~self.final  # a final state only gives the next state of the row before

    def _read_steps(self, steps_restart: bool) -> None:
        """Find where the steps show a new episode or a gap. Steps that mostly skip are set aside, as `uneven`."""
        self.steps: Floats | None = self.arrays.get("step")
        self.steps_restart, self.uneven = steps_restart, self.never
        if self.steps is not None:
            gaps, whole = np.r_[np.diff(self.steps), 0], not (np.nan_to_num(self.steps) % 1).any()
            restarts = before(self.steps <= first_step(self.steps)) & (gaps <= 0) & steps_restart & ~self.last
            skips = (gaps != 1 if whole else ~(gaps > 0)) & ~self.last
            inside = ~(self.ends | self.last | (restarts & (gaps < 0))) & self.states.any(axis=1)
            if share(skips, inside) < 0.25:
                self.stated |= restarts & ("episode" not in self.arrays)
                self.gap = skips & ~self.stated
            else:
                self.uneven, self.steps_restart = skips & inside, steps_restart and share(gaps > 0, inside) > MOST
        self.has_ids = bool({"episode", "start", "final"} & set(self.arrays)) or self.layout.says("episode", "per:env")
        self.states_episodes = self.has_ids or self.steps_restart

    def _link(self) -> None:
        """Find which rows lead into each other, and which follow the end of their episode."""
        self.linked = ~self.last
        if self.has_next:
            self.next_states = self.arrays["next_obs"]
            self.linked[:-1] &= leads_into(self.next_states, slice(-1), self.states, slice(1, None))
        else:
            self.linked &= ~self.gap
            self.next_states = np.roll(self.states, -1, axis=0)
            self.next_states[~self.linked] = np.nan
        self.here, self.there = state_hashes(self.states), state_hashes(self.next_states)
        self.broken = ~self.linked & ~self.last & ~np.isnan(self.there)
        if "policy" in self.arrays and not self.states_episodes:
            self.stated |= changes(self.arrays["policy"]) & ~self.last & ~after(self.flagged)
        self.overrun = self.never
        if self.states_episodes and not self.layout.says("after_end", "keep"):
            self.overrun = (count_in_run(self.flagged, self.stated | self.last) > 0) & self.kept
        moving = ~self.ends & ~self.last & ~self.overrun & (self.here != self.there)
        self.ordered = not self.has_next or share(self.broken, moving) <= 1 - MOST
        if not self.ordered and not self.steps_restart:  # nothing says which rows came after an end
            self.overrun = self.never

    @property
    def flagged(self) -> Flags:
        """The rows that a flag marks as ends."""
        return self.terminated | self.truncated

    @property
    def ends(self) -> Flags:
        """The rows at which the log says in any way that an episode ends."""
        return self.terminated | self.truncated | self.stated

    @property
    def lasts(self) -> Flags:
        """The last row of each stretch of kept rows that lead into each other."""
        return (self.ends | ~self.linked | ~before(self.kept) | (not self.ordered)) & self.kept

    @property
    def firsts(self) -> Flags:
        """The first row of each such stretch."""
        return after(self.lasts | ~self.kept, True) & self.kept

    def lengths(self) -> Indices:
        """The number of rows in each such stretch."""
        return np.flatnonzero(self.lasts) - np.flatnonzero(self.firsts) + 1

    def chained_overrun(self) -> Flags:
        """Flag the rows that go on from a termination or repeat its flag, in a log that states no episodes."""
        if not self.has_next:
            return self.flagged & after(self.terminated & ~self.last)
        repeated = self.terminated & before(self.terminated) & ~changes(self.here) & ~self.last
        return count_in_run(self.terminated, ~(self.linked | repeated)) > 0

    def leave_out(self, rows: Flags, reason: str) -> None:
        self.left_out[reason] = np.r_[self.left_out.get(reason, self.order[:0]), self.order[rows & self.kept]]
        self.kept = self.kept & ~rows

    def place(self, rows: Flags) -> str:
        """The place in the input of the first of these rows, for a message."""
        return self.rows.place(int(self.order[rows.argmax()]))
