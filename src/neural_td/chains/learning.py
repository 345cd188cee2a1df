"""Neural TD on a finite chain, with sampled updates (run by the engines) or the mean-path update of §2.5."""

from bisect import bisect

import numpy as np
from numpy.typing import ArrayLike

from neural_td.chains.chain import Chain
from neural_td.core.arrays import Indices, check_choice, positive_integer
from neural_td.core.gradients import Gradients, length
from neural_td.core.held_out import HeldOut
from neural_td.core.network import Network
from neural_td.core.projections import Projection, project
from neural_td.core.sampling import uniforms
from neural_td.core.transitions import Transitions
from neural_td.engines import Learner, Outcome, Problem, choose_engine, run_learners
from neural_td.engines.interface import DIVERGED
from neural_td.engines.outcome import Measurements
from neural_td.engines.training import given_step_sizes

UPDATES = ("iid", "markov", "mean_path")


class _TransitionTable:
    """Every possible transition of a chain, one per row. Weighted by their probabilities, they give exact metrics."""

    def __init__(self, chain: Chain) -> None:
        both = np.stack([chain.continuing, chain.ends], axis=1)
        self.first, ended, self.second = np.nonzero(both)
        self.probs, first, second = both[both > 0], self.first, self.second
        self.weights = chain.stationary[first] * self.probs
        self.data = Transitions(chain.features[first], chain.rewards[first], chain.features[second], ended)
        exact = (chain.values[first], chain.values[second], self.weights)
        self.held_out = HeldOut(chain.features, first, second, self.data.rewards, 1.0 - ended, *exact)

    def sample(self, update: str, steps: int, seed: int) -> Indices:
        """Draw a row for each step from μ and P: independently, or along one trajectory that starts from μ."""
        draws, cumulative = uniforms(seed, np.arange(steps)), np.cumsum(self.weights)
        rows = np.searchsorted(cumulative / cumulative[-1], draws, side="right")
        if update == "markov":
            # Each state's rows are adjacent. Find the first one, and their cumulative probabilities.
            starts = np.flatnonzero(np.diff(self.first, prepend=-1)).tolist()
            cuts = [np.cumsum(part)[:-1].tolist() for part in np.split(self.probs, starts[1:])]
            row, next_states = rows[0], self.second.tolist()
            for step, draw in enumerate(draws[1:].tolist(), 1):
                state = next_states[row]
                row = starts[state] + bisect(cuts[state], draw)
                rows[step] = row
        return rows


def _mean_path(chain: Chain, learner: Learner, problem: Problem) -> Outcome:
    """Run the mean-path update (Eq. 7), the expected TD step under the stationary distribution, in float64.

    No state is sampled, so the running TD error and the gradient difference stay NaN.
    """
    network, measurements = learner.network, Measurements(learner, problem)
    step_sizes, stop = learner.step_sizes(np.arange(problem.checkpoints[-1])), 0
    offsets = [np.zeros_like(weight) for weight in network.weights]
    for step in range(len(step_sizes) + 1):
        current = Gradients.at(network, chain.features, offsets)
        if problem.checkpoints[stop] == step:
            measurements.record_values(stop, current.values)
            measurements.distance[stop] = length(offsets)
            stop += 1
        if step == len(step_sizes):
            break
        changes = current.combined(step_sizes[step] * chain.stationary * chain.td_errors(current.values))
        offsets = [offset + change for offset, change in zip(offsets, changes, strict=True)]
        if not length(offsets) <= DIVERGED:
            break
        offsets = project(offsets, learner.ball)
    return measurements.outcome(offsets)


def learn(
    chain: Chain,
    net: Network,
    steps: int,
    step_size: ArrayLike,
    projection: Projection | None = None,
    *,
    sampling: str = "iid",
    seed: int = 0,
    log_every: int | None = None,
    engine: str = "auto",
    device: str = "auto",
) -> Outcome:
    """Run projected neural TD on a finite chain, and measure its errors exactly.

    Args:
        chain: The chain whose values are learned.
        net: The initial network, which is left unchanged. Its inputs are the chain's features.
        steps: The number of updates, T.
        step_size: The step size α: one number, or one for each step.
        projection: A `Ball`, `LayerBall` or `NeuronBall` centred on `net`, or None for no projection.
        sampling: `iid` draws independent transitions from the stationary distribution, `markov` follows one trajectory,
            and `mean_path` takes the expected update (Eq. 7).
        seed: The random seed of the sampled transitions.
        log_every: The number of steps between measurements. Step 0 and the last step are always measured.
        engine: `auto`, `numba`, `torch` or `reference`, as in `neural_td.train`. `mean_path` always runs in NumPy.
        device: `auto`, `cpu`, `cuda` or `cuda:N`, as in `neural_td.train`.

    Returns:
        An `Outcome`. Its `curve("n_error")`, and likewise `value_error` (the D-norm), `bellman_error` and `distance`,
        are exact at each measured step. Its `offsets` is θ_T - θ0.

    Raises:
        ValueError: If an argument is invalid, or the network does not take the chain's number of features.
    """
    check_choice("sampling", sampling, UPDATES)
    positive_integer("steps", steps)
    every = steps if log_every is None else log_every
    positive_integer("log_every", every)
    step_sizes = given_step_sizes(step_size, steps, f"steps is {steps}")
    if net.input_dim != chain.features.shape[1]:
        raise ValueError(f"the chain has {chain.features.shape[1]} features, but the network takes {net.input_dim}")
    table, checkpoints = _TransitionTable(chain), np.append(np.arange(0, steps, every), steps)
    rows = table.sample(sampling, steps, seed)
    learner = Learner(net, lambda t: rows[t], step_sizes, projection)
    problem = Problem(table.data, chain.gamma, checkpoints, table.held_out)
    engine, device = choose_engine(engine, device)
    if sampling == "mean_path":
        return _mean_path(chain, learner, problem)
    return next(run_learners([learner], problem, engine, device))
