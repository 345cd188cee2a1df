"""The neural candidates: networks trained by n-step projected TD, and the input transform that is learned from them.

An input transform is a matrix by which standardised states are multiplied. The report calls it a *view*.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from neural_td.core.arrays import Floats
from neural_td.core.gradients import Gradients
from neural_td.core.network import Network, moved
from neural_td.core.projections import Ball
from neural_td.core.sampling import PathOrder, schedule
from neural_td.core.transitions import Transitions
from neural_td.engines import Learner, Problem, run_learners
from neural_td.evaluation.candidate import NETWORK, Candidate
from neural_td.evaluation.data import FOLDS, KFoldData

# ReLU follows the kinks and jumps of real value functions better than the smooth activations do.
WIDTH, DEPTH, ACTIVATION, RADIUS = 32, 4, "relu", 300.0
_INPUT_NORM, _CONSTANT_INPUT = 1.35, 0.67
_MOST_FEATURES_TO_MIX, _FLOOR, _GRADIENT_STATES = 16, 0.02, 1000


@dataclass(frozen=True)
class TdSettings:
    """The hyperparameters of one TD run."""

    lookahead: int  # n of n-step TD
    step_size: float  # at the start; it decays linearly to 0, which averages out the noise
    steps: int


def normalised(data: KFoldData, transform: Floats) -> Floats:
    """Rescale a transform so that states have an RMS norm of 1, or less if some norm would then exceed 5."""
    lengths = np.linalg.norm(data.inputs[: len(data), :-1] @ transform, axis=1)
    return transform / max(np.sqrt(np.mean(lengths**2)), lengths.max() / 5, 1e-12)


def _values(network: Network, inputs: Floats) -> Floats:
    """`Network.value` in float32, which is several times as fast."""
    for weight in network.weights:
        inputs = np.maximum(inputs @ (weight.T * WIDTH**-0.5).astype(np.float32), 0)
    return inputs @ network.readout.astype(np.float32)


def fit_network(data: KFoldData, transform: Floats, choice: TdSettings, fold: int, number: int) -> Network | None:
    """Train a network on all folds but `fold`, or return None if it diverges.

    `number` gives each candidate its own seeds. The transform is merged into the first layer, so the network takes
    `data.inputs`.
    """
    into = block_diag(_INPUT_NORM * transform, _CONSTANT_INPUT).astype(np.float32)
    steps, seen, inputs = data.steps(choice.lookahead), np.flatnonzero(data.row_fold != fold), data.inputs @ into
    rows = Transitions(inputs[seen], steps.rewards[seen], inputs[steps.next_points[seen]], steps.discounts[seen] == 0)
    seed = (data.seed * 100 + number) * FOLDS + fold
    start = Network.initialize(len(into), WIDTH, DEPTH, ACTIVATION, seed=seed)
    step_sizes = schedule("linear_decay", choice.step_size, choice.steps)
    learner = Learner(start, PathOrder("iid", len(rows), seed), step_sizes, Ball(RADIUS))
    (outcome,) = run_learners([learner], Problem(rows, data.gamma, np.array([choice.steps]), None, steps.spans[seen]))
    if outcome.diverged[-1]:
        return None
    first, *rest = moved(start, outcome.offsets).weights
    return replace(start, weights=[first @ into.T, *rest])


def candidate_of(data: KFoldData, networks: list[Network], choice: TdSettings, label: str) -> Candidate:
    """Make a candidate from one network for each fold. `label` names their transform in the report."""
    values = np.empty(len(data.points))
    for fold, network in enumerate(networks):
        values[data.fold == fold] = _values(network, data.inputs[data.fold == fold])
    settings = f"n = {choice.lookahead}, step size {choice.step_size:g}, {choice.steps:,} steps, {label}"
    return Candidate(NETWORK, settings, values, lambda: np.array([_values(x, data.inputs) for x in networks]), networks)


def gradient_transform(data: KFoldData, networks: list[Network]) -> Floats:
    """An input transform that stretches the directions in which the networks' value changes.

    It comes from the mean outer product of the value's gradient in the state. With many features that matrix is mostly
    noise, so then only its diagonal is used.
    """
    some = data.inputs[: len(data) : 1 + len(data) // _GRADIENT_STATES]
    slopes = np.concatenate([Gradients.at(each, some).signals[0] @ each.weights[0][:, :-1] for each in networks])
    if slopes.shape[1] > _MOST_FEATURES_TO_MIX:
        sizes, directions = np.mean(slopes**2, axis=0), np.eye(slopes.shape[1])
    else:
        squares, directions = np.linalg.eigh(slopes.T @ slopes)
        sizes = np.sqrt(np.maximum(squares, 0))
    return normalised(data, directions * (sizes / max(sizes.max(), 1e-30) + _FLOOR))
