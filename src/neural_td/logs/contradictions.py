"""Refuse a log whose statements contradict each other, and name the contradiction."""

import numpy as np

from neural_td.errors import DataError
from neural_td.logs.flags import MOST, SEVERAL, after, before, changes, count_in_run, share
from neural_td.logs.order import end_flags, leads_into
from neural_td.logs.timeline import Timeline


def check_policies(t: Timeline) -> None:
    """Refuse a log whose episodes go on under another policy, so that their returns are of neither."""
    arrays, over = t.rows.arrays, end_flags(t.rows.arrays)
    over[t.order] = t.flagged | t.final | t.last | after(t.flagged)
    switches = changes(arrays["policy"]) & ~over & t.valid & before(t.valid)
    goes_on = switches.copy()
    for role in {"episode", "env"} & set(arrays):
        goes_on &= ~changes(arrays[role])
    if "step" in arrays:
        goes_on[:-1] &= np.diff(arrays["step"]) == 1
    if t.has_next:
        goes_on[:-1] &= leads_into(arrays["next_obs"], slice(-1), arrays["obs"], slice(1, None))
    if "start" in arrays:
        goes_on &= ~before(arrays["start"])
    if switches.sum() >= len(np.unique(arrays["policy"])) + SEVERAL and share(goes_on, switches) > MOST:
        place = t.rows.place(int(goes_on.argmax()))
        raise DataError(f"the policy changes within episodes, as after {place}. Each episode must be of one policy.")


def check_steps(t: Timeline) -> None:
    """Refuse steps that come twice in an episode, or that mostly skip where no next states bridge the gaps."""
    if t.steps is None:
        return
    twice = t.gap & ~changes(t.steps) & ~t.flagged & ~t.overrun & t.steps_restart & ("episode" in t.arrays)
    twice = twice | (t.uneven & ~changes(t.steps) & t.broken & ("episode" in t.arrays))  # as in runs that are mixed
    wrong = twice if t.has_next else twice | t.uneven
    if wrong.any():
        step, following = t.steps[wrong.argmax()], t.steps[wrong.argmax() + 1]
        problem = f"step {step:g} ({t.place(wrong)}) is followed by step {following:g}. Give each step once, in full."
        choices = {"If parallel environments or several runs wrote the rows": {"env": "NAME"}}
        choices["If each row is the step after the last, whatever that column says"] = {"step": "none"}
        raise t.layout.unsettled(problem, choices)


def check_next_states(t: Timeline) -> None:
    """Refuse next states that are missing, that never differ from the states, or that are not the following steps'."""
    inside = t.kept & ~t.ends & ~t.last & ~t.overrun
    if (lacking := inside & np.isnan(t.there) & ~t.gap).any():
        raise DataError(
            f"{t.place(lacking)} has no next state, though its episode goes on. Give it one, or mark the row as "
            "terminated if the task ended there, or as truncated if it was cut off."
        )
    if t.layout.says("step", "gaps"):
        return
    unflagged = t.kept & ~t.flagged & ~t.overrun & ~np.isnan(t.there)
    if (t.here == t.there)[unflagged].all() and share(t.broken, inside & ~t.gap) > (0 if t.states_episodes else 0.25):
        choices = {"If both columns hold the state before the step": {"next_obs": "none"}}
        choices["If both hold the state after the step"] = {"next_obs": "none", "timing": "after"}
        if t.steps is None:
            choices["If the state never changes, and the rows are in no order"] = {"step": "gaps"}
        raise t.layout.unsettled("every state equals its own next state, and yet the states change.", choices)
    ids_in_order = "episode" in t.arrays and (t.ordered or not t.overlapping)
    wrong = inside & t.broken & ~t.gap
    if wrong.any() and not t.uneven.any() and (t.steps_restart or ids_in_order):
        problem = f"the next state of {t.place(wrong)} is not the state of the following step in its episode"
        choices = {"If the next states are wrong or rounded, and each row is one step": {"next_obs": "none"}}
        if t.steps is None:
            choices["If rows are missing there, or out of order"] = {"step": "gaps"}
        choices["If a new episode begins there"] = t.layout.without("episode", "step") | {"start": "any"}
        raise t.layout.unsettled(f"{problem} ({wrong.sum():,} such rows in all).", choices)


def check_final_rows(t: Timeline) -> None:
    """Refuse final states that have rewards, and terminations that have none."""
    layout = t.layout
    if "final" not in layout.said and not layout.prefixes["reward"] and np.nan_to_num(t.rewards[t.final]).any():
        choices = {"If such a row is a step like any other": {"final": "none"}}
        choices["If a reward is that of the step into its row"] = {"reward": f"next:{layout.spec('reward')}"}
        choices["If those rewards mean nothing"] = {"final": layout.spec("final")}
        raise layout.unsettled(f"rows that {layout.spec('final')} marks as final states have rewards.", choices)
    if share(np.isnan(t.rewards), t.terminated) > 0.5:
        choices = {"If such a row holds the final state, and its flags are of the step into it": layout.moved("next")}
        raise layout.unsettled("the rows that are marked as terminated have no reward.", choices)


def check_overrun(t: Timeline) -> None:
    """Refuse an episode that ends twice, or whose flag says that it ends where only its steps say that it goes on."""
    if not t.overrun.any() or "after_end" in t.layout.statements:
        return
    twice = t.never
    for flags in (t.terminated, t.truncated):
        onsets = flags & ~after(flags & ~t.stated & ~t.last)
        twice = twice | (onsets & (count_in_run(onsets, t.stated | t.last) > 0))
    one_idle_row = t.overrun & after(t.flagged & ~t.overrun) & (t.stated | t.last) & (t.rewards == 0)
    if twice.any():
        problem = f"an episode ends for the second time at {t.place(twice)}."
    elif t.steps is not None and (late := t.overrun & after(t.gap & changes(t.steps))).any():
        problem = f"an episode's steps skip, and go on after its end flag, as at {t.place(late)}."
    elif not t.has_ids and (t.overrun & ~one_idle_row).any():
        problem = f"the steps count on after an end flag, as at {t.place(t.overrun)}."
    else:
        return
    choices = {"If an episode is over at its first end flag": {"after_end": "drop"}}
    choices["If a new episode begins after each end flag"] = t.layout.without("episode", "step", "start") | {
        "after_end": "keep"
    }
    raise t.layout.unsettled(problem, choices)
