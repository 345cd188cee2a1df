"""The reference engine: Eq. 6 one step at a time, in float64 NumPy. It is slow, but the easiest to read."""

from collections.abc import Iterable, Iterator

import numpy as np

from neural_td.core.gradients import Gradients, length
from neural_td.core.projections import project
from neural_td.core.td import td_step
from neural_td.engines.interface import DIVERGED, Learner, Problem
from neural_td.engines.outcome import Measurements, Outcome


def _run_one(learner: Learner, problem: Problem) -> Outcome:
    """Run one learner to its last checkpoint, or until it diverges."""
    start, data, measurements = learner.network, problem.data, Measurements(learner, problem)
    offsets = [np.zeros_like(weight) for weight in start.weights]
    done, squared_td_errors, state = 0, 0.0, data.states[0]
    for index, checkpoint in enumerate(problem.checkpoints):
        while done < checkpoint:
            step = np.array([done])
            (row,), (step_size,) = problem.rows(learner, step), learner.step_sizes(step)
            state, reward, next_state = data.states[row], data.rewards[row], data.next_states[row]
            offsets, td_error = td_step(start, offsets, state, reward, next_state, problem.discounts[row], step_size)
            if not (abs(td_error) <= DIVERGED and length(offsets) <= DIVERGED):
                return measurements.outcome(offsets)
            offsets = [each / (1 + step_size * learner.pull) for each in project(offsets, learner.ball)]
            done, squared_td_errors = done + 1, squared_td_errors + td_error**2
        gradient = Gradients.at(start, state[None], offsets).of_state(0)
        initial_gradient = Gradients.at(start, state[None]).of_state(0)
        changes = [now - then for now, then in zip(gradient, initial_gradient, strict=True)]
        measurements.gradient_difference[index] = length(changes)
        measurements.distance[index] = length(offsets)
        measurements.running_td_error[index] = squared_td_errors / done if done else np.nan
        if problem.held_out is not None:
            measurements.record_values(index, Gradients.at(start, problem.held_out.states, offsets).values)
    return measurements.outcome(offsets)


def run(learners: Iterable[Learner], problem: Problem) -> Iterator[Outcome]:
    """Run the learners one after another, and yield each one's outcome."""
    return (_run_one(learner, problem) for learner in learners)
