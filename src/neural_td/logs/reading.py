"""Read a log by its contract: believe what it states, refuse contradictions, and ask where it states too little."""

from dataclasses import dataclass

import numpy as np

from neural_td.core.arrays import Flags
from neural_td.errors import DataError
from neural_td.logs import contradictions, ends, padding, patterns, resets
from neural_td.logs.copies import repeated_episodes
from neural_td.logs.flags import before
from neural_td.logs.motion import Motion
from neural_td.logs.rows import Rows
from neural_td.logs.starts import start_rows
from neural_td.logs.timeline import COPIES, Timeline


@dataclass(eq=False)
class Reading:
    """A timeline whose kept rows are the task's transitions. Each array has an entry for each of its rows."""

    timeline: Timeline
    starts: Flags  # the first step of an episode
    steps: Flags  # a step of the task: a kept row, or one that lacks only a state
    post_terminal: Flags  # its state comes after a termination, so that its value is 0


def _check_rows(t: Timeline, motion: Motion) -> None:
    """Run the checks that need every row. Those that find the plainer causes come first."""
    if "policy" in t.arrays:
        contradictions.check_policies(t)
    padding.check_zeros(t)
    contradictions.check_steps(t)
    ends.check_step_limit_flag(t)
    patterns.check_order(t, motion)
    ends.check_flags(t, motion)
    if t.has_next:
        contradictions.check_next_states(t)
    contradictions.check_final_rows(t)
    contradictions.check_overrun(t)


def _check_episodes(t: Timeline, motion: Motion) -> None:
    """Run the checks that need the rows that are no steps to be left out."""
    padding.check_rows_after_ends(t, motion)
    patterns.check_jumps(t, motion)
    patterns.check_rewards(t)
    ends.check_time_limit(t)
    patterns.check_ignored_flags(t)


def _copied_episodes(t: Timeline) -> Flags:
    """Flag the rows of the episodes that were logged before."""
    roles = [role for role in ("obs", "reward", "next_obs", "policy", "context") if role in t.arrays]
    arrays = {role: t.arrays[role] for role in roles} | {"terminated": t.terminated}
    return repeated_episodes(arrays, t.kept, t.lengths())


def read(rows: Rows) -> Reading:
    """Check a log's rows, and leave out those that it proves to be no steps, and those that lack a state."""
    t = Timeline(rows)
    motion = Motion(t)
    _check_rows(t, motion)

    by_chain = t.layout.says("after_end", "drop") and not t.states_episodes
    t.leave_out(t.chained_overrun() if by_chain else t.overrun, "each follows the end of its episode")
    reset_rows = resets.reset_rows(t, motion)
    t.leave_out(reset_rows, "each is the step that a vector environment spends on a reset")
    if not t.kept.any():
        raise DataError("no row is a step of the task: each is a final state, or follows the end of its episode")
    ends.check_terminations_are_stated(t)
    ends.apply_statements(t)
    _check_episodes(t, motion)

    starts = start_rows(t)
    latest_kept = np.maximum.accumulate(np.arange(len(t.kept)) * t.kept)
    post_terminal = ~t.kept & t.terminated[latest_kept]
    if t.has_next:
        lacks_next = np.isnan(t.there) | resets.lost_final_states(t, motion)
    else:  # after an end, the following row has the next state only if it holds the final one
        final = t.final if t.overlapping else t.final | reset_rows
        lacks_next = np.isnan(t.there) | (t.ends & ~before(final))
    t.leave_out(_copied_episodes(t), COPIES)
    complete = ~np.isnan(t.rewards) & ~t.flags_unknown
    steps = t.kept & complete

    if t.layout.says("timing", "after"):
        t.leave_out(t.firsts, "each is a first step, whose state the log lacks")
        t.states, t.next_states, t.linked = np.roll(t.states, 1, axis=0), t.states, ~t.last
        post_terminal |= t.terminated
    else:
        t.leave_out(lacks_next & ~t.terminated, "each comes before a cut or a gap, so the log lacks its next state")
        t.next_states[lacks_next] = t.states[lacks_next]  # at a termination, any next state will do
    t.leave_out(~complete, "the log lacks their reward or their flags")
    return Reading(t, starts & steps, steps, post_terminal)
