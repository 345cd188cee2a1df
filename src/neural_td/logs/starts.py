"""Which rows hold a start state, the first state of an episode."""

import numpy as np
from scipy import special

from neural_td.core.arrays import Flags, Floats
from neural_td.logs.flags import SEVERAL, after, count_in_run
from neural_td.logs.order import first_step
from neural_td.logs.timeline import Timeline

_LEVEL = 1e-4


def differ(sample: Floats, known: Floats) -> bool:
    """Whether two samples clearly differ in the mean or the spread of some column, by Student's test."""
    if min(len(sample), len(known)) < 2 * SEVERAL:
        return False
    centre, freedom = known.mean(axis=0), len(sample) + len(known) - 2
    sample, known = (np.c_[each, np.abs(each - centre)] for each in (sample, known))
    pooled = (len(sample) * sample.var(axis=0) + len(known) * known.var(axis=0)) / freedom
    variance = np.maximum(pooled, sample.var(axis=0)) / len(sample) + pooled / len(known)
    margin = special.stdtrit(freedom, 1 - _LEVEL / 2 / known.shape[1]) * np.sqrt(variance)
    gap = np.abs(known.mean(axis=0) - sample.mean(axis=0))
    return bool((gap > margin + 1e-6 * np.abs(known).max(axis=0)).any())


def _lie_apart(sample: Floats, known: Floats) -> bool:
    """Whether half of a sample lies well outside the range of the known starts, none of which lies so itself."""
    if len(known) < 2 * SEVERAL:
        return False
    if len(sample) == 1 and 1 < len(np.unique(known, axis=0)) < len(known) / 2:
        return False  # of a few discrete starts, one may be rare
    low, high = np.sort(known, axis=0)[[1, -2]]
    margin = (high - low) / 2 + 1e-6 * np.abs(high)
    own, others = (((each < low - margin) | (each > high + margin)).any(axis=1) for each in (sample, known))
    return bool(own.mean() >= 0.5 and not others.any())


def _stray_breaks(t: Timeline) -> int:
    """The number of breaks in the chain of next states that no flag marks, and that no one time limit explains."""
    lengths = t.lengths()[(t.broken & ~t.ends & ~t.gap)[t.lasts] & ~t.heads[t.firsts]]
    limit = np.bincount(lengths, minlength=1).argmax()
    return len(lengths) if limit <= 1 else int(np.count_nonzero(lengths % limit))


def _unlike_starts(t: Timeline, rows: Flags, known: Flags) -> bool:
    """Whether stretches that begin at these rows begin in other states than the `known` ones, or end sooner."""
    lengths = np.zeros(len(rows), int)
    lengths[t.firsts] = np.where(t.ends[t.lasts], t.lengths(), 0)
    own, others = (lengths[each & (lengths > 0), None] for each in (rows, known))
    sooner = differ(own, others) and own.mean() < others.mean()
    return sooner or differ(t.states[rows], t.states[known]) or _lie_apart(t.states[rows], t.states[known])


def _check_unmarked(t: Timeline, known: Flags, heads: Flags, others: Flags) -> None:
    """Refuse stretches that follow no end, if they begin unlike the episodes or come at no fixed interval."""
    choices = {"If they lie within episodes": {"start": "after:end"}, "If they are starts": {"start": "any"}}
    if others.any() and (_stray_breaks(t) >= SEVERAL or _unlike_starts(t, others, known)):
        rows, cause = others, "the chain of states breaks with no end flag, so nothing says whether episodes start"
        if t.has_next:
            choices["If they are starts, and the task terminated before each"] = {"terminated": "last", "start": "any"}
    elif heads.any() and _unlike_starts(t, heads, known):
        rows, cause = heads, "the log's first rows are unlike the rows after its ends, so they may be no starts"
        if not t.states_episodes:
            choices["If the rows after the ends are no starts, and a column names the episodes"] = {"episode": "NAME"}
    else:
        return
    raise t.layout.unsettled(f"{cause} ({rows.sum():,} in all; the first: {t.place(rows)}).", choices)


def start_rows(t: Timeline) -> Flags:
    """Flag the rows that begin an episode: by its start flag or its step, or else by following an end.

    A row that follows nothing, or a break in the chain of next states, is a start too, unless a pattern stops the run.
    """
    firsts = t.firsts & t.ordered

    def follows(flags: Flags) -> Flags:
        """Flag the first rows that are flagged, or have a flagged row among those left out just before them."""
        return firsts & (flags | (count_in_run(flags, t.kept) > 0))

    heads = follows(t.heads)
    after_end = follows(after(t.ends)) & ~heads
    if "start" in t.arrays and t.arrays["start"].any():
        return follows(t.arrays["start"]) | (follows(after(t.flagged)) & ~heads)
    if t.steps is not None and t.steps_restart:
        return follows(t.steps <= first_step(t.steps))
    if t.layout.says("start", "after:end"):
        return after_end
    others = firsts & ~after_end & ~heads
    if t.states_episodes:
        others = t.never
    elif t.steps is not None:  # they count through the whole log, and show the rows that are missing
        others &= ~after(t.gap)
    if not t.layout.says("start", "any"):
        _check_unmarked(t, after_end, heads, others)
    return after_end | heads | others
