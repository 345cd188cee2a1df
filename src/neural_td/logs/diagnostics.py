"""Warnings that a log's columns may be mislabelled. None is an error, since the task itself could be the cause."""

import numpy as np

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.logs.log import Log

# It takes this many episodes of one length to suggest a time limit.
_MIN_EPISODES = 5


def step_lengths(states: Floats, next_states: Floats, rows: Flags | Indices) -> Floats:
    """The distance from state to next state in these rows, in standard deviations of each feature."""
    squares = np.zeros(len(states))[rows]
    for here, there in zip(states.T, next_states.T, strict=True):
        squares += ((there[rows] - here[rows]) / (here.std() or 1)) ** 2
    return np.sqrt(squares)


def _timeouts_marked_terminal(log: Log) -> str | None:
    """Warn if many episodes terminate at exactly the greatest length, which suggests a time limit."""
    lengths, terminated = log.lengths, log.terminated[log.ends - 1]
    longest = lengths == lengths.max()
    piled_up = longest.sum() >= max(_MIN_EPISODES, 2 * np.sum(lengths == lengths.max() - 1))
    if not (lengths.max() > 1 and piled_up and terminated[longest].all()):
        return None
    return (
        f"{longest.sum():,} episodes are marked as terminated after exactly {lengths.max():,} steps, and none is "
        "longer. If that is a time limit and no end of the task, the values are wrong: mark those rows as "
        "truncated, and not as terminated."
    )


def _unmarked_limit(log: Log, steps: Floats) -> str | None:
    """Warn if the state jumps at regular intervals within episodes, which suggests unmarked resets."""
    far = (steps > 2 * np.quantile(steps, 0.9)) & (log.steps_left > 1)
    marked = np.flatnonzero(far | (log.steps_left == 1))
    gaps = np.diff(marked, prepend=-1)[far[marked]]
    if len(gaps) < _MIN_EPISODES or (usual := np.bincount(gaps).argmax()) < 10 or np.mean(gaps == usual) < 0.6:
        return None
    return (
        f"The state jumps every {usual:,} steps, where no episode is marked as ending. If that is a reset at a time "
        "limit, the values are wrong: add a column truncated that marks those rows."
    )


def _shuffled_rows(log: Log, steps: Floats) -> str | None:
    """Warn if consecutive states are about as far apart as random pairs, which suggests shuffled rows."""
    shuffled = np.random.default_rng(0).permutation(log.states[:100_000])
    apart = step_lengths(log.states[:100_000], shuffled, np.arange(len(shuffled)))
    if steps[~log.terminated].sum() <= 0.9 * apart.mean() * np.sum(~log.terminated):
        return None
    return (
        "The log has no next states, so they are taken from the following rows. But those are as far apart as any two "
        "rows. If the rows are shuffled or interleaved, the values are wrong: give the next states."
    )


def _misplaced_flags(log: Log) -> str | None:
    """Warn if `terminated` seems to be on the wrong rows: episodes are one row long, or go on after it."""
    last_rows = log.ends[log.terminated[log.ends - 1]] - 1
    if len(last_rows) < _MIN_EPISODES or log.terminated.all():
        return None
    advice = "terminated must be true in the row whose step ends the task, and in no other, or the values are wrong."
    if np.mean(np.isin(last_rows, log.starts)) > 0.75:
        return f"Nearly every episode that terminates is one row long. {advice}"
    inner, ids = last_rows[last_rows + 1 < len(log)], log.source.episodes
    if ids is not None and len(np.unique(ids)) >= len(inner) / 2:
        goes_on = ids[log.order[inner]] == ids[log.order[inner + 1]]
        if goes_on.mean() > 0.5:
            found = f"{goes_on.sum():,} episodes go on after a row that is marked as terminated."
            return f"{found} Check the rows' order; {advice}"
    return None


def _rewards_on_arrival(log: Log) -> str | None:
    """Warn if only the first reward of each episode is 0, which suggests that rewards are logged a row late."""
    first = np.isin(np.arange(len(log)), log.starts)
    if first.sum() < _MIN_EPISODES or log.rewards[first].any() or np.sum(log.rewards != 0) < 0.9 * np.sum(~first):
        return None
    return (
        "Each episode's first reward is 0, and hardly any other is. A row's reward and flags must be those of the step "
        "from its state. If they are those of the step into it, move them up by one row."
    )


def warnings_about(log: Log) -> list[str]:
    """The messages of all the warnings that apply to a log."""
    if not log.ordered:
        return ["The rows do not lead into each other, so there are no returns, and a reset among them may go unseen."]
    steps = step_lengths(log.states, log.next_states, np.arange(len(log)))
    unmarked = None if log.source.truncated.any() else _unmarked_limit(log, steps)
    found = [_timeouts_marked_terminal(log), unmarked, _misplaced_flags(log)]
    if log.source.next_states is None:
        found += [_shuffled_rows(log, steps), _rewards_on_arrival(log)]
    return [each for each in found if each]
