"""Why each episode ended. That is never assumed: the log or the user says it, or the log is refused."""

import re

import numpy as np

from neural_td.core.arrays import Flags
from neural_td.logs.flags import MOST, SEVERAL, after, before, count_in_run, share
from neural_td.logs.motion import Motion
from neural_td.logs.names import ENDS
from neural_td.logs.order import first_step
from neural_td.logs.said import Unsettled, canonical
from neural_td.logs.timeline import Timeline


def _misplacement(t: Timeline, motion: Motion, role: str, resets: Flags) -> str | None:
    """The prefix that would move or invert an end flag so that it marks the resets, if it does not as it stands."""
    flags, inner = t.arrays[role], ~t.last
    stray = flags & inner & ~resets
    mostly_stray = share(stray, flags & inner) > 0.5
    if not mostly_stray and not (stray.any() and t.states_episodes):  # there one stray flag costs an episode its rows
        return None
    if flags.all() and (t.stated.any() or motion.stays_close(flags & t.linked)):
        return "not"

    def fits(moved: Flags, fewest: float) -> bool:
        """Whether the flags, so moved, mostly mark resets, and more than `fewest` of those that no flag marks now."""
        fewest = max(fewest, 0 if t.states_episodes else SEVERAL - 1)
        return share(resets, moved) > MOST and bool(np.sum(moved & resets & ~flags) > fewest)

    if fits(before(stray), stray.sum() / 2):
        return "next"
    if mostly_stray and fits(~flags & inner, 0):
        return "not"
    followed_by_rewards = stray.sum() >= SEVERAL and share(t.rewards != 0, after(stray)) > 0.5  # and not by padding
    return "previous" if followed_by_rewards and fits(after(stray) & inner, stray.sum() / 2) else None


def _misplaced(t: Timeline, motion: Motion, role: str, prefix: str, resets: Flags) -> Unsettled:
    """The refusal of a flag that the prefix would put right."""
    layout, flags = t.layout, t.arrays[role]
    move = before if prefix == "next" else after
    others = [each for each in _unplaced(t) if share(resets, move(t.arrays[each])) > share(resets, t.arrays[each])]
    roles = [role] if prefix == "not" else list(dict.fromkeys([role, *others]))
    fault = {"next": "a row late", "previous": "a row early", "not": "inverted"}[prefix]
    problem = f"column {layout.spec(role)} seems to be {fault}"
    choices = {f"If it is {fault}": layout.moved(prefix, roles)}
    if prefix == "next" and t.steps is None and not t.has_next:
        if t.flagged[0]:  # a flag that is late never marks the log's first row
            problem, choices = f"the rows seem to be in reverse order, going by column {layout.spec(role)}", {}
        else:
            problem += ", or the rows are in reverse order"
        choices["If the rows run newest first"] = {"step": "reversed"}
    if t.states_episodes and (t.steps is not None or share(t.broken | motion.jumps, flags) > 0.5):
        choices["If the flag is right, and the ids or steps are not"] = layout.without("episode", "step", "start")
    as_it_stands = "the episode's later rows are no steps" if t.states_episodes else "so is the order"
    choices[f"If the flag is right, and {as_it_stands}"] = layout.moved("this", roles)
    return layout.unsettled(f"{problem}: no reset follows its end at {t.place(flags & ~resets)}.", choices)


def _unplaced(t: Timeline) -> list[str]:
    """The roles of the end flags of which the user has not said in which row they belong."""
    return [role for role in ENDS if t.layout.prefixes.get(role) in ("", "not:")]


def check_flags(t: Timeline, motion: Motion) -> None:
    """Refuse end flags that would mark the resets only if they were moved by a row, or inverted."""
    resets = t.stated if t.states_episodes else t.broken | motion.jumps
    for role in _unplaced(t):
        if prefix := _misplacement(t, motion, role, resets):
            raise _misplaced(t, motion, role, prefix, resets)


def check_step_limit_flag(t: Timeline) -> None:
    """Refuse a termination flag that comes at a fixed interval beside `done`, as scope-rl's `terminal` does."""
    layout = t.layout
    if not {"terminated", "done"} <= set(layout.roles) or {"terminated", "truncated"} & set(layout.said):
        return
    intervals = np.diff(np.flatnonzero(t.arrays["terminated"]), prepend=-1)
    if len(intervals) >= SEVERAL and intervals[0] > 1 and not np.ptp(intervals) and "truncated" not in layout.roles:
        name, done = layout.spec("terminated"), layout.spec("done")
        as_limit = {"truncated": name, "done": done, "start": f"previous:{name}", "after_end": "drop"}
        choices = {f"If it marks the step limit, and {done} either end, as in scope-rl": as_limit}
        choices["If the task itself ends there"] = {"terminated": name, "truncated": "none"}
        raise layout.unsettled(f"column {name} is set exactly every {intervals[0]:,} rows.", choices)


def check_terminations_are_stated(t: Timeline) -> None:
    """Refuse a log that does not say where the task terminates."""
    layout, lasts, lengths = t.layout, t.lasts, t.lengths()
    # To say that `done` or `terminals` marks time limits is to say that it marks no termination.
    renamed = "truncated" in layout.roles and re.search("done|terminal|terminat", canonical(layout.spec("truncated")))
    if {"terminated", "done"} & set(layout.roles) or "terminated" in layout.statements or renamed:
        return
    equal = len(lengths) >= SEVERAL and not np.ptp(lengths[1:-1]) and lengths[1] > 1
    if equal and (t.truncated[lasts][:-1].all() or layout.number("truncated", "after") == lengths[1]):
        return
    problem, choices = "column terminated is missing", {}
    if equal:
        problem += f", and episodes of {lengths[1]:,} steps may end by a time limit or by the task itself"
    choices["If the task never terminates, and episodes are only cut off"] = {"terminated": "none"}
    if t.ordered and (lasts & ~t.truncated).sum() > 1:
        choices["If the task terminates at each episode's last row"] = {"terminated": "last"}
    choices["If a column marks where the task ended"] = {"terminated": "NAME"}
    choices["If a column is false there"] = {"terminated": "not:NAME"}
    raise layout.unsettled(f"{problem}.", choices)


def _doubt_ends_of_unknown_length(t: Timeline, lasts: Flags) -> None:
    """Where a record begins within an episode, nothing says whether that episode's end flag came at the time limit."""
    begins_late = t.heads if t.layout.says("start", "after:end") else t.heads & ~t.arrays.get("start", t.heads)
    unknown = (begins_late | (count_in_run(begins_late, lasts) > 0)) & t.terminated
    t.flags_unknown = t.flags_unknown | unknown
    t.terminated, t.truncated = t.terminated & ~unknown, t.truncated | unknown


def apply_statements(t: Timeline) -> None:
    """Mark the ends that the user gave as `terminated=last` and as `truncated=after:N`."""
    if t.layout.says("terminated", "last"):
        closing = t.stated | t.last if t.states_episodes else t.stated | t.last | (t.broken & ~t.gap)
        t.terminated = t.terminated | (((closing & ~t.final) | before(t.final)) & ~t.truncated)
    if limit := t.layout.number("truncated", "after"):
        lasts = t.ends | t.broken | t.last | t.gap | ~t.kept
        position = count_in_run(t.kept, lasts) + 1
        if t.steps is not None and t.steps_restart and not (t.steps % 1).any():
            # Where the log lacks an episode's earlier rows, only the steps can count them.
            begin_late = after(t.last | (t.gap & ~t.ends), True)
            late = begin_late | (count_in_run(begin_late, lasts) > 0)
            position[late] = t.steps[late] - first_step(t.steps) + 1
        elif "this:" not in t.layout.prefixes.get("terminated", ""):
            _doubt_ends_of_unknown_length(t, lasts)
        at_limit = (position % limit == 0) & t.kept
        if "this:" in t.layout.prefixes.get("terminated", ""):
            at_limit &= ~t.terminated
        t.terminated, t.truncated = t.terminated & ~at_limit, t.truncated | at_limit


def check_time_limit(t: Timeline) -> None:
    """Refuse terminations that pile up at the longest length, in a log that says nothing of time limits."""
    layout = t.layout
    if "terminated" not in layout.roles or {"truncated", "done"} & {*layout.roles, *layout.statements}:
        return
    if "done" in canonical(layout.said.get("terminated", "")):  # the user said that `done` means a termination
        return
    lengths, terminated = t.lengths(), t.terminated[t.lasts]
    longest = lengths.max()
    count = np.sum(terminated & (lengths == longest))
    all_there = count >= 2 and count == terminated.sum()
    piled_up = count >= max(SEVERAL, 3 * np.sum(lengths == longest - 1), 3 * np.sum(lengths == longest - 2))
    if longest > 1 and (all_there or piled_up):
        problem = f"{count:,} episodes terminate after exactly {longest:,} steps, and none is longer."
        choices = {"If that is a time limit": {"truncated": f"after:{longest}"}}
        choices["If the task itself ends there"] = {"truncated": "none"}
        raise layout.unsettled(f"{problem} No column marks time limits.", choices)
