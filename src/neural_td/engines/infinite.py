"""Projected TD at infinite width, where it is linear TD with the neural tangent kernel Θ.

V = V₀ + Θc, with a coefficient for each state. A step at s adds αδ to that state's, and the squared distance from θ0
is cᵀΘc. V₀ is a Gaussian draw. The whole kernel is stored, in float32, over the states that a run can visit.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
from scipy.linalg import blas, lapack

from neural_td.core.arrays import Floats, Indices
from neural_td.core.kernel import InfiniteNetwork
from neural_td.core.projections import Ball
from neural_td.core.streams import Stream, generator
from neural_td.engines.interface import DIVERGED, Learner, Problem
from neural_td.engines.outcome import Measurements, Outcome

MAX_STATES = 25_000
# V₀ leaves out the directions whose variance is below this fraction of the largest.
_NEGLIGIBLE = 1e-5


class _Kernel:
    """The tangent kernel over the distinct `states` of a run, and a factor of the initial values' covariance.

    `first` and `second` are the indices in `states` of each training row's s and s', and `held_out` those of the
    held-out states.
    """

    def __init__(self, problem: Problem, rows: Indices, depth: int, activation: str) -> None:
        data = problem.data
        unseen = data.states[:0] if problem.held_out is None else problem.held_out.states
        everything = np.concatenate([data.states[rows], data.next_states[rows], unseen])
        self.states, indices = np.unique(everything, axis=0, return_inverse=True)
        if len(self.states) > MAX_STATES:
            raise ValueError(f"the infinite network takes {MAX_STATES:,} states, and this run has {len(self.states):,}")
        self.first, self.second = np.zeros((2, len(data)), int)
        self.first[rows], self.second[rows], self.held_out = np.split(indices, [len(rows), 2 * len(rows)])
        covariance, self.tangent = InfiniteNetwork(self.states, depth, activation, np.float32).all_pairs()
        smallest = _NEGLIGIBLE * covariance.diagonal().max()
        factor, pivots, rank, _ = lapack.spstrf(covariance.T, tol=smallest, lower=True, overwrite_a=True)
        self._root = np.tril(factor[:, :rank])[np.argsort(pivots)]

    def initial_values(self, seed: int) -> Floats:
        """Draw the infinite network's initial values V₀ at `states`."""
        normal = generator(seed, Stream.INFINITE_START).standard_normal(self._root.shape[1], np.float32)
        return (self._root @ normal).astype(np.float64)


@lru_cache(maxsize=1)
def _kernel(problem: Problem, rows: tuple[int, ...], depth: int, activation: str) -> _Kernel:
    """Build the kernel, and cache the latest: it takes longer than a run, and runs that share it are consecutive."""
    return _Kernel(problem, np.array(rows), depth, activation)


def _visited_rows(learner: Learner, problem: Problem) -> tuple[int, ...]:
    """Return the training rows that the kernel must cover: those sampled, or all if the steps are as many."""
    if len(problem.data) <= problem.checkpoints[-1]:
        return tuple(range(len(problem.data)))
    return tuple(np.unique(problem.rows(learner, np.arange(problem.checkpoints[-1]))).tolist())


def _run_one(learner: Learner, problem: Problem, kernel: _Kernel, start: Floats) -> Outcome:
    """Run one learner from the initial values `start`."""
    measurements, radius, done = Measurements(learner, problem), float(learner.ball.radius), 0
    td_errors_0 = problem.data.rewards + problem.discounts * start[kernel.second] - start[kernel.first]
    columns = kernel.first, kernel.second, td_errors_0, problem.discounts
    by_row = list(zip(*(each.tolist() for each in columns), strict=True))
    tangent, diagonal = kernel.tangent, kernel.tangent.diagonal().tolist()
    # Θc is `scale · sums`, so that a projection changes one number.
    sums, scale, squared_distance, squared_td_errors = np.zeros(len(start), np.float32), 1.0, 0.0, 0.0
    for index, checkpoint in enumerate(problem.checkpoints.tolist()):
        steps = np.arange(done, checkpoint)
        rows = problem.rows(learner, steps).tolist()
        for row, step_size in zip(rows, learner.step_sizes(steps).tolist(), strict=True):
            state, next_state, td_error_0, discount = by_row[row]
            learned = scale * sums.item(state)
            td_error = td_error_0 + discount * scale * sums.item(next_state) - learned
            update = step_size * td_error
            squared_distance += update * (2 * learned + update * diagonal[state])
            if not (abs(td_error) <= DIVERGED and squared_distance <= DIVERGED**2):
                return measurements.outcome([])
            blas.saxpy(tangent[state], sums, a=update / scale)
            squared_td_errors += td_error * td_error
            if squared_distance > radius * radius:
                scale *= radius / math.sqrt(squared_distance)
                squared_distance = radius * radius
                if scale < 0.01:
                    sums *= scale
                    scale = 1.0
        done = checkpoint
        if problem.held_out is not None:
            measurements.record_values(index, (start + scale * sums)[kernel.held_out])
        measurements.running_td_error[index] = squared_td_errors / done if done else math.nan
        measurements.distance[index] = math.sqrt(max(squared_distance, 0.0))
        measurements.gradient_difference[index] = 0.0
    return measurements.outcome([])


def run(
    learners: Iterable[Learner], problem: Problem, initial_values: Callable[[Floats], Floats] | None = None
) -> Iterator[Outcome]:
    """Run each learner at infinite width, and yield its outcome, which has no offsets.

    A learner's network supplies only the depth and the activation. `initial_values` maps states to V₀, in place of a
    random draw from the learner's seed.
    """
    for learner in learners:
        network = learner.network
        if type(learner.ball) is not Ball or network.scaling != "ntk":
            raise ValueError("the infinite network takes a Ball or no projection, and the ntk scale")
        kernel = _kernel(problem, _visited_rows(learner, problem), network.depth, network.activation)
        start = initial_values(kernel.states) if initial_values else kernel.initial_values(learner.seed)
        yield _run_one(learner, problem, kernel, start)
