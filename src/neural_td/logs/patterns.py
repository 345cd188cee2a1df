"""Ask about the order of rows, resets, rewards and unused flags. These patterns stop the run, and change no row."""

import re

import numpy as np

from neural_td.core.arrays import Flags, Floats
from neural_td.logs.flags import MOST, NEARLY_ALL, SEVERAL, before, count_in_run, share
from neural_td.logs.layouts import USUAL
from neural_td.logs.motion import Motion
from neural_td.logs.order import MOST_ENVS, ROWS_TRIED
from neural_td.logs.said import canonical
from neural_td.logs.starts import differ
from neural_td.logs.timeline import Timeline

_FLAG_NAME = r"(?!.*action).*(done|termina|trunc|time_?(out|limit)|mask|valid|discount|absorb|(^|_)(pad|alive))"


def _turns(t: Timeline, motion: Motion, apart: Floats) -> int:
    """The number of environments that seem to write their rows in turn, given how far apart rows are at each lag."""
    if t.states_episodes or t.last[:-1].any():
        return 1
    together = np.unique(count_in_run(t.truncated, ~t.truncated)[t.truncated & ~before(t.truncated)]) + 1
    if len(together) == 1 and together[0] > 1:  # they all reach their time limits at once
        return int(together[0])
    closest = 1 + int(np.argmax(apart <= 1.1 * apart.min()))
    same_course = t.ends.any() and (t.lengths()[:-1] % closest == 0).all()  # episodes of one length may be much alike
    steps_are_long = apart[0] > max(2 * apart.min(), 0.7 * float(np.median(apart)))
    return closest if steps_are_long and not motion.discrete and not same_course else 1


def _seems_shuffled(t: Timeline, motion: Motion, apart: Floats) -> bool:
    """Shuffled rows look like a task with independent states, but for the time limits and terminations among them."""
    cut_lengths = t.lengths()[(t.truncated & ~t.overrun)[t.lasts] & ~t.heads[t.firsts]]
    uneven_limits = len(cut_lengths) >= SEVERAL and np.mean(cut_lengths == cut_lengths.max()) < 0.5
    ends_by_state = not motion.discrete and differ(t.states[t.terminated], t.states[~t.terminated])
    return bool(apart[0] > 0.9 * np.median(apart) and (uneven_limits or (ends_by_state and not t.states_episodes)))


def check_order(t: Timeline, motion: Motion) -> None:
    """Refuse rows that seem interleaved or shuffled, in a log where only their order gives the next states."""
    if t.has_next or t.steps is not None or {"step", "env"} & set(t.layout.statements):
        return
    states = t.states[: ROWS_TRIED + MOST_ENVS]
    lags = range(1, min(MOST_ENVS, len(states) // 5) + 1)
    tried = np.flatnonzero((~t.ends & t.linked)[: len(states) - len(lags)])[:500]
    if len(tried) < 10 * SEVERAL:
        return
    here, scaled = motion.scaled(states[tried]), motion.scaled(states)
    apart = np.array([np.linalg.norm(scaled[tried + lag] - here, axis=1).mean() for lag in lags])
    if (turns := _turns(t, motion, apart)) > 1:
        problem = f"the log has no next states, and each row seems to lead into the one {turns} rows on."
        choices = {f"If {turns} environments wrote their rows in turn": {"env": f"turns:{turns}"}}
    elif _seems_shuffled(t, motion, apart):
        problem = "the log has no next states, and its rows lie as far apart as any two, as if they were shuffled."
        choices = {"If the rows are shuffled, and columns give their order": {"episode": "NAME", "step": "NAME"}}
    else:
        return
    raise t.layout.unsettled(problem, choices | {"If each row is the step after the last": {"step": "none"}})


def _may_be_resets(t: Timeline, jumps: Flags) -> bool:
    """Whether jumps change the whole state, and land where episodes are known to start."""
    here, there = (each[jumps] - each[jumps].mean(axis=0) for each in (t.states, t.next_states))
    if jumps.sum() > 2 and ((here - there).std(axis=0) < 0.5 * here.std(axis=0) - 1e-9).any():
        return False  # some feature carries on, as it does beside a clock or an angle that wraps
    if len(starts := t.states[t.firsts]) < SEVERAL:
        return True
    margin, landings = np.ptp(starts, axis=0), t.next_states[jumps]
    inside = (landings >= starts.min(axis=0) - margin) & (landings <= starts.max(axis=0) + margin)
    return bool(inside.all(axis=1).mean() > MOST)


def check_jumps(t: Timeline, motion: Motion) -> None:
    """Refuse jumps of the state that look like resets, in a log that states no episodes."""
    jumps = motion.jumps & motion.ordinary & t.kept & t.linked
    settled = "truncated" in t.layout.statements or "this:" in t.layout.prefixes.get("truncated", "")
    resets_break_the_chain = (t.broken & t.ends).any() or not t.ordered
    if settled or t.states_episodes or resets_break_the_chain or not jumps.any() or not _may_be_resets(t, jumps):
        return
    intervals = count_in_run(t.kept, jumps | t.ends | t.last)[jumps] + 1
    usual = int(np.bincount(intervals).argmax())
    if usual >= SEVERAL and np.sum(intervals == usual) >= max(3, 0.6 * len(intervals)) and not t.truncated.any():
        when, limit = f"every {usual:,} steps", {"truncated": f"after:{usual}"}
        choices = {"If that is a reset at a time limit": limit | t.layout.moved("this", ["terminated"])}
    elif not t.has_next and not motion.discrete and np.median(motion.lengths[jumps]) > 4 * motion.long_step:
        when, choices = f"in {jumps.sum():,} rows", {}
    else:
        return
    choices["If a column names each row's episode"] = {"episode": "NAME"}
    choices["If the task itself does that"] = t.layout.moved("this", ["truncated"]) or {"truncated": "none"}
    raise t.layout.unsettled(f"the state jumps {when} where no end is marked, as at {t.place(jumps)}.", choices)


def check_rewards(t: Timeline) -> None:
    """Refuse rewards that seem to be those of the steps into their rows."""
    firsts, layout = t.firsts, t.layout
    if t.has_next or layout.prefixes["reward"] or "timing" in layout.said or firsts.sum() < SEVERAL:
        return
    if not t.rewards[firsts].any() and share(t.rewards != 0, t.kept & ~firsts) > NEARLY_ALL:
        moved = layout.moved("next", ["reward"]) | (layout.moved("next") if (t.flagged & t.lasts).any() else {})
        if not t.states_episodes and t.flagged.any():  # the row after each end then holds the final state
            moved["final"] = "after:end"
        choices = {"If a row's reward and flags are those of the step into it": moved}
        choices["If they are those of the step from it"] = layout.moved("this", ["reward"])
        raise layout.unsettled("each episode's first reward is 0, and hardly any other is.", choices)


def check_ignored_flags(t: Timeline) -> None:
    """Refuse an ignored column that is named like an end flag or a mask, unless it repeats a flag in use."""
    layout = t.layout
    set_aside = " ".join(USUAL[role] for role in layout.said if role in USUAL).split()  # the user gave another instead
    used = [flags[t.kept] for flags in (t.never, t.firsts, t.terminated, t.truncated, t.flagged, t.lasts)]
    for name, column in t.rows.spare.items():
        if not re.match(_FLAG_NAME, canonical(name)) or canonical(name) in set_aside:
            continue
        if (flags := column.flags()) is None:
            continue
        flags = flags[t.order[t.kept]]
        if not any((flags == each).all() or (flags != each).all() for each in used):
            end, mask = (f"not:{name}", name) if flags[t.firsts[t.kept]].mean() > 0.5 else (name, f"not:{name}")
            ends = {"terminated": end}
            if "terminated" in layout.roles and "done" not in layout.roles:
                ends["done"] = layout.spec("terminated")
            choices = {"If it alone shows where the task terminates": ends}
            choices["If it marks the time limits"] = {"truncated": end}
            choices["If it shows which rows to use"] = {"valid": mask}
            choices["If it means something else"] = layout.adding("ignore", [name])
            raise layout.unsettled(f"column {name} is not used, but is named like an end flag or a mask.", choices)
