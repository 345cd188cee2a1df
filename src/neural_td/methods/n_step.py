"""n-step TD, as one-step TD on rows that each reach up to n steps along the path."""

from dataclasses import replace

import numpy as np

from neural_td.core.arrays import Flags
from neural_td.core.transitions import Transitions
from neural_td.engines.interface import Problem


def n_step_transitions(problem: Problem, ends: Flags, n: int) -> Problem:
    """A row stops early where `ends` says that its episode does, and bootstraps from there unless it terminated."""
    data, rows = problem.data, np.arange(len(problem.data))
    last_rows = np.flatnonzero(ends)
    spans = np.minimum(last_rows[np.searchsorted(last_rows, rows)] - rows + 1, n)
    rewards = np.zeros(len(rows))
    for ahead in range(spans.max()):
        reaching = rows[spans > ahead]
        rewards[reaching] += problem.gamma**ahead * data.rewards[reaching + ahead]
    last = rows + spans - 1
    return replace(
        problem, data=Transitions(data.states, rewards, data.next_states[last], data.terminated[last]), spans=spans
    )
