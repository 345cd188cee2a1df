"""n-step TD, as one-step TD on transitions that each span up to n steps."""

from dataclasses import replace

import numpy as np

from neural_td.core.arrays import LARGEST, Flags, Floats, Indices
from neural_td.core.returns import n_step_returns, steps_to_end
from neural_td.core.transitions import Transitions
from neural_td.engines.interface import Problem


def _products(ratios: Floats, spans: Indices) -> Floats:
    """The product of `spans[i]` ratios from each row i on."""
    rows = np.arange(len(ratios))
    zeros, logs = (np.r_[0, np.cumsum(each)] for each in (ratios == 0, np.log(np.where(ratios == 0, 1, ratios))))
    products = np.exp(np.minimum(logs[rows + spans] - logs[rows], np.log(LARGEST / 2)))
    return np.where(zeros[rows + spans] > zeros[rows], 0, products)


def n_step_transitions(problem: Problem, ends: Flags, n: int) -> Problem:
    """The problem with each transition replaced by the n-step transition from the same state.

    `ends` flags the last row of each episode. A transition stops early there, and bootstraps unless the episode
    terminated. Its importance ratio is the product of its steps' ratios.
    """
    data, rows, steps_left = problem.data, np.arange(len(ends)), steps_to_end(np.flatnonzero(ends) + 1)
    spans = np.minimum(steps_left, n)
    rewards, last = n_step_returns(data.rewards, steps_left, problem.gamma, rows, spans), rows + spans - 1
    transitions = Transitions(
        data.states, rewards, data.next_states[last], data.terminated[last], _products(data.ratios, spans)
    )
    return replace(problem, data=transitions, spans=spans)
