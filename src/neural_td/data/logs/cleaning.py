"""Check a log's rows, and leave out those that are no transitions of the task.

What a log states is believed. A log that contradicts itself is refused, and so is one that states too little, with a
question for the user.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neural_td.core.arrays import Flags
from neural_td.data.logs.checks import contradictions, ends, padding, patterns, resets
from neural_td.data.logs.checks.movement import Movement
from neural_td.data.logs.checks.starts import start_rows
from neural_td.data.logs.copies import repeated_episodes
from neural_td.data.logs.flags import before
from neural_td.data.logs.rows import Rows
from neural_td.data.logs.timeline import COPIES, Timeline
from neural_td.errors import DataError


@dataclass(eq=False)
class CleanedTimeline:
    """A timeline whose kept rows are the task's transitions. Each array has an entry for each of its rows."""

    timeline: Timeline
    starts: Flags  # the first step of an episode
    steps: Flags  # a step of the task: a kept row, or one that lacks only a state
    post_terminal: Flags  # its state comes after a termination, so that its value is 0


def _check_rows(timeline: Timeline, movement: Movement) -> None:
    """Run the checks that need every row. Those that find the plainer causes come first."""
    if "policy" in timeline.arrays:
        contradictions.check_policies(timeline)
    padding.check_zeros(timeline)
    contradictions.check_steps(timeline)
    ends.check_step_limit_flag(timeline)
    patterns.check_order(timeline, movement)
    ends.check_flags(timeline, movement)
    if timeline.has_next:
        contradictions.check_next_states(timeline)
    contradictions.check_final_rows(timeline)
    contradictions.check_overrun(timeline)


def _check_episodes(timeline: Timeline, movement: Movement) -> None:
    """Run the checks that need the rows that are no steps to be left out."""
    padding.check_rows_after_ends(timeline, movement)
    patterns.check_jumps(timeline, movement)
    patterns.check_rewards(timeline)
    ends.check_time_limit(timeline)
    patterns.check_ignored_flags(timeline)


def _copied_episodes(timeline: Timeline) -> Flags:
    """Flag the rows of the episodes that were logged before."""
    roles = [role for role in ("obs", "reward", "next_obs", "policy", "context") if role in timeline.arrays]
    arrays: dict[str, Any] = {role: timeline.arrays[role] for role in roles}
    arrays["terminated"] = timeline.terminated
    return repeated_episodes(arrays, timeline.kept, timeline.stretch_lengths())


def _lacks_next_state(timeline: Timeline, movement: Movement, reset_rows: Flags) -> Flags:
    """Flag the rows whose true next state is not in the log."""
    missing = np.isnan(timeline.next_hashes)
    if timeline.has_next:
        return missing | resets.overwritten_final_states(timeline, movement)
    # After an end, the following row has the next state only if it holds the final one.
    holds_final_state = timeline.final if timeline.overlapping else timeline.final | reset_rows
    return missing | (timeline.ends & ~before(holds_final_state))


def clean(rows: Rows) -> CleanedTimeline:
    """Check a log's rows, and leave out those that it proves to be no steps, and those that lack a state."""
    timeline = Timeline(rows)
    movement = Movement(timeline)
    _check_rows(timeline, movement)

    by_chain = timeline.layout.user_says("after_end", "drop") and not timeline.marks_episodes
    overrun = timeline.chained_overrun() if by_chain else timeline.overrun
    timeline.leave_out(overrun, "each follows the end of its episode")
    reset_rows = resets.reset_rows(timeline, movement)
    timeline.leave_out(reset_rows, "each is the step that a vector environment spends on a reset")
    if not timeline.kept.any():
        raise DataError(
            "no row is a step of the task: each is a final state, or follows the end of its episode. "
            "Check the end flags and the episode ids."
        )
    ends.check_terminations_are_stated(timeline)
    ends.apply_statements(timeline)
    _check_episodes(timeline, movement)

    starts = start_rows(timeline)
    latest_kept = np.maximum.accumulate(np.where(timeline.kept, np.arange(len(timeline.kept)), 0))
    post_terminal = ~timeline.kept & timeline.terminated[latest_kept]
    lacks_next = _lacks_next_state(timeline, movement, reset_rows)
    timeline.leave_out(_copied_episodes(timeline), COPIES)
    complete = ~np.isnan(timeline.rewards) & ~timeline.flags_unknown
    steps = timeline.kept & complete

    if timeline.layout.user_says(
        "timing", "after"
    ):  # each row holds its next state, and the row before holds its state
        timeline.leave_out(
            timeline.stretch_starts, "each is a first step, and the log lacks the state before that step"
        )
        timeline.next_states = timeline.states
        timeline.states = np.roll(timeline.states, 1, axis=0)
        timeline.linked = ~timeline.record_ends
        post_terminal |= timeline.terminated
    else:
        reason = "each comes just before a time limit or a gap, so the log lacks its next state. This is normal"
        timeline.leave_out(lacks_next & ~timeline.terminated, reason)
        timeline.next_states[lacks_next] = timeline.states[lacks_next]  # at a termination, any next state will do
    timeline.leave_out(~complete, "the log lacks their reward or their flags")
    return CleanedTimeline(timeline, starts & steps, steps, post_terminal)
