"""Find the resets that a vector environment writes into its log, after every end without exception.

gymnasium's spend a row on each reset, which leads from the final state to the next start with a reward of 0. Others
reset within an episode's last step, so that its next state is the next episode's start.
"""

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags
from neural_td.logs.flags import NEARLY_ALL, SEVERAL, after, before, isin, share
from neural_td.logs.motion import Motion
from neural_td.logs.timeline import Timeline


def _leads_on(t: Timeline, ends: Flags) -> Flags:
    """Flag the ends whose next state is the state of the row that follows in their environment."""
    if t.ordered and not t.overlapping:
        return ends & t.linked
    # That row is unknown. It may be any whose state no step within an episode leads to.
    return ends & isin(t.there, t.here[t.kept]) & ~isin(t.there, t.there[t.kept & ~t.ends])


def _are_resets(t: Timeline, motion: Motion, ends: Flags, rows: Flags) -> bool | None:
    """Whether rows that have a reset row's form are resets (True) or first steps (False). None if either may be."""
    if (t.rewards[t.kept & ~rows] != 0).all():  # no step of the task has that form
        return True
    idle, starts, known = (t.rewards == 0) & ~t.flagged, t.here[t.heads], rows & ~np.isnan(t.there)
    steps_are_seldom_idle = rows.sum() >= 4 * SEVERAL and share(idle, t.kept & ~rows) < 0.5
    first_steps = t.firsts if t.overlapping else t.heads  # overlapping episodes hide some environments' first rows
    unlike_first_steps = steps_are_seldom_idle and not idle[first_steps].all()
    hold_the_jumps = share(motion.jumps, known) > 0.5 and share(motion.jumps, ends) < 0.5
    if not t.has_next or t.overlapping:  # every log with sparse rewards has that form, so it proves nothing
        lead_to_starts = isin(starts, t.there[known]).any() and not isin(starts, t.here[rows]).any()
        return None if known.sum() >= SEVERAL and (hold_the_jumps or lead_to_starts or unlike_first_steps) else False
    # The next states prove that each end leads into a reset. What is left to tell is which row holds it.
    from_start, to_start = (isin(each[known], starts).all() for each in (t.here, t.there))
    if from_start != to_start:
        return bool(to_start)
    if hold_the_jumps or unlike_first_steps:
        return True
    return False if from_start or share(motion.jumps, ends) > 0.5 or motion.stays_close(rows) else None


def reset_rows(t: Timeline, motion: Motion) -> Flags:
    """Flag the rows that lead from a final state to the next start. Refuse if they may be first steps as well."""
    ends = (t.ends if t.overlapping else t.flagged) & t.kept & before(t.kept & ~t.heads) & ~t.gap
    leading = _leads_on(t, ends) if t.has_next else ends
    if t.has_next and (t.overlapping or not t.ordered):
        rows = isin(t.here, t.there[leading]) & t.kept
    else:
        rows = after(leading)
    if "final" in t.layout.statements:
        return rows if t.layout.says("final", "after:end") else t.never
    idle = rows & (t.rewards == 0) & ~t.flagged
    if min(share(leading, ends), share(idle, rows)) < NEARLY_ALL:
        return t.never
    are_resets = _are_resets(t, motion, leading, idle)
    enough_ends = ends.sum() >= SEVERAL or (are_resets and t.has_next and not motion.discrete)
    if are_resets is False or (are_resets is None and not enough_ends):
        return t.never
    if are_resets and enough_ends and (leading == ends).all() and (idle == rows).all():
        return rows
    choices = {"If a vector environment spent each such row on a reset": {"final": "after:end"}}
    choices["If each is an episode's first step"] = {"final": "none"}
    raise t.layout.unsettled(f"the rows after the ends have no reward, as resets do ({t.place(idle)}).", choices)


def _chance_of(t: Timeline, rows: Flags) -> float:
    """The chance that all these rows take their steps, going by the steps within episodes."""
    inside = t.kept & ~t.ends & ~np.isnan(t.there)
    steps = pd.DataFrame({"here": t.here, "there": t.there})
    chances = steps[inside & isin(t.here, t.here[rows])].groupby("here").value_counts(normalize=True)
    return float(np.prod(chances.reindex(pd.MultiIndex.from_frame(steps[rows])).fillna(0).to_numpy(float)))


def lost_final_states(t: Timeline, motion: Motion) -> Flags:
    """Flag the last rows of cut-off episodes that have the next episode's start in place of their next state."""
    cut_off = (t.ends if t.ordered else t.truncated) & ~t.terminated & t.kept
    if "final" in t.layout.statements:
        return cut_off if t.layout.says("final", "lost") else t.never
    followed = t.kept & before(t.kept) & ~t.last & ~t.gap & ~np.isnan(t.there)
    ends = (t.ends if t.ordered and not t.overlapping else cut_off) & followed
    leading = _leads_on(t, ends)
    if share(leading, ends) < NEARLY_ALL:  # a logger may blank or keep the final state of a termination alone
        ends = cut_off & followed
    if t.overlapping and len(np.unique(t.there[ends])) == 1:  # a task with one start, which steps may reach too
        leading = ends & isin(t.there, t.here[t.firsts])
    # Where the last episodes of several environments are cut off, no start follows them.
    exceptions = np.sum(ends & ~leading) - (t.heads.sum() if t.overlapping else 0)
    crossing = cut_off & leading
    too_few = motion.discrete and ends.sum() < SEVERAL
    if too_few or not crossing.any() or exceptions > (1 - NEARLY_ALL) * ends.sum():
        return t.never
    if motion.stays_close(leading) or _chance_of(t, crossing) > 1e-4:  # the task itself takes those steps
        return t.never
    if exceptions <= 0:
        return cut_off & (before(t.kept) | t.last)
    choices = {"If an environment was reset within each such step": {"final": "lost"}}
    choices["If those are the states that the steps led to"] = {"final": "none"}
    problem = f"nearly every cut-off episode has the next episode's start as its last next state ({t.place(crossing)})."
    raise t.layout.unsettled(problem, choices)
