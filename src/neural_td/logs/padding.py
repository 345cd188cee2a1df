"""Ask about rows that look like padding, in a log with no mask. These patterns stop the run, and change no row."""

import numpy as np

from neural_td.core.arrays import Flags
from neural_td.logs.flags import MOST, NEARLY_ALL, SEVERAL, after, before, count_in_run, isin, share
from neural_td.logs.motion import Motion
from neural_td.logs.said import Said
from neural_td.logs.timeline import Timeline


def _rows_are_stated(t: Timeline) -> bool:
    return "valid" in t.layout.roles or t.layout.says("valid", "all")


def _last_choices(t: Timeline) -> dict[str, Said]:
    """The meanings that any log may have whose rows look like padding."""
    choices: dict[str, Said] = {}
    if t.last.sum() >= SEVERAL:
        choices["If each environment's rows are one episode"] = {"episode": "per:env"}
    choices["If a column marks the rows to use"] = {"valid": "NAME"}
    choices["If every row is a step of the task"] = {"valid": "all"}
    return choices


def _unfilled(t: Timeline, zero: Flags) -> Flags:
    """Flag the zeros at the ends of the records, unless the task may just have been resting in that state."""
    like_the_last = zero & (t.last | (t.flagged == before(t.flagged)))
    others_to_come = count_in_run(~like_the_last[::-1], t.heads[::-1])[::-1]
    trailing = like_the_last & (others_to_come == 0)
    longest_episode = count_in_run(t.kept, t.ends | t.last)[~trailing].max(initial=SEVERAL) + 1
    if count_in_run(trailing, ~trailing | t.last).max() > 2 * longest_episode:
        return trailing
    endings = t.flagged & ~t.last & ~trailing
    if endings.sum() >= SEVERAL and before(trailing)[endings].all():  # each record is one padded episode
        return trailing
    visited = (t.here[~trailing] == 0).any() or (t.has_next and (t.there[~trailing & ~t.terminated] == 0).any())
    may_be_a_last_step = not (trailing & (~t.last | after(t.ends | t.broken))).any()
    return t.never if visited or may_be_a_last_step else trailing


def _pad_each_episode(t: Timeline, zero: Flags) -> bool:
    """Whether zeros follow nearly every termination, though nothing shows that the task starts in that state."""
    terminations = t.terminated & ~zero & ~t.last
    if t.states_episodes or terminations.sum() < SEVERAL or share(before(zero), terminations) < NEARLY_ALL:
        return False
    starts_there = (t.here[t.heads | after(t.truncated & ~zero)] == 0).any()
    leaves_there = t.has_next and ((t.here == 0) & (t.there != 0)).any()
    return not starts_there and not leaves_there


def check_zeros(t: Timeline) -> None:
    """Refuse rows of zeros that fill the end of a record, or that follow nearly every termination."""
    zero = t.rows.all_zero()[t.order] & t.kept & ~t.overrun
    if _rows_are_stated(t) or not zero.any() or zero.all():
        return
    unfilled = _unfilled(t, zero)
    rows = zero if _pad_each_episode(t, zero) else unfilled
    if not rows.any():
        return
    choices: dict[str, Said] = {"If every row that holds only zeros is padding": {"valid": "nonzero"}}
    filled = np.unique(count_in_run(~unfilled, t.last)[t.last])
    if unfilled[t.last].all() and len(filled) == 1 and filled[0] > 0:
        choices["If only the zeros at the end are padding"] = {"valid": f"first:{filled[0]}"}
    problem = f"{rows.sum():,} rows hold only zeros, as padding or an unfilled buffer does"
    raise t.layout.unsettled(f"{problem} (the first: {t.place(rows)}).", choices | _last_choices(t))


def _seem_to_go_on(t: Timeline, motion: Motion, rows: Flags) -> bool:
    """Whether these rows, which follow terminations, seem to belong to the episode before and not to start one."""
    starts, ends = t.here[t.firsts & ~rows], t.terminated & t.kept & ~t.last
    if not rows.any() or share(isin(t.here, starts), rows) > (0 if motion.discrete else 0.5):
        return False
    if t.has_next:
        # In a discrete task, an episode may by chance start where the last one ended.
        by_chance = motion.discrete and isin(np.r_[t.there[ends], t.here[ends]], starts).any()
        no_episode = np.repeat(~t.flagged[t.lasts] | (t.lengths() == 1), t.lengths())
        return bool(t.broken.any() and not by_chance and no_episode[rows[t.kept]].mean() >= NEARLY_ALL)
    first_flags, last_flags = ends & ~rows, ends & ~before(rows)
    flag_always_stays = first_flags.sum() >= SEVERAL and share(before(rows), first_flags) >= NEARLY_ALL
    resets_always_jump = last_flags.sum() >= 4 * SEVERAL and motion.jumps[last_flags].all()
    return bool(flag_always_stays or (resets_always_jump and not motion.jumps[before(rows)].any()))


def check_rows_after_ends(t: Timeline, motion: Motion) -> None:
    """Refuse a log that states no episodes, and whose logger seems to go on after the terminations."""
    if t.states_episodes or _rows_are_stated(t) or "after_end" in t.layout.statements or not t.ordered:
        return
    rows, choices = t.chained_overrun() & after(t.terminated) & t.kept, dict[str, Said]()
    ends, unmarked_jumps = t.terminated & t.kept & before(t.kept) & t.linked, motion.jumps & t.kept & ~t.ends
    one_jump_for_each_end = ends.sum() >= SEVERAL and MOST < unmarked_jumps.sum() / ends.sum() < 1 / MOST
    if _seem_to_go_on(t, motion, rows):
        case = "rows that go on from a termination" if t.has_next else "flagged rows that follow a termination"
        choices[f"If {case} are no steps"] = {"after_end": "drop"}
        if t.terminated.mean() > 0.5 and "terminated" in t.layout.roles:
            choices["If the flag is inverted"] = t.layout.moved("not", ["terminated"])
    elif one_jump_for_each_end and share(motion.jumps, ends) < 0.5:  # the resets come some rows after the flags
        rows = after(ends & ~motion.jumps)
    else:
        return
    choices["If a column names each row's episode"] = {"episode": "NAME"}
    problem = f"{t.place(rows)} seems to go on from the termination before it, and not to start an episode."
    raise t.layout.unsettled(problem, choices | _last_choices(t))
