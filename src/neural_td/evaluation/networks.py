"""The neural candidates: networks trained by n-step projected TD, and the input transform that is learned from them.

An input transform is a matrix by which standardised states are multiplied. The report calls it an *input scaling*.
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
from neural_td.engines import Learner, RunData, run_learners
from neural_td.evaluation.candidate import NETWORK, Candidate
from neural_td.evaluation.data import FOLDS, KFoldData

# ReLU follows the kinks and jumps of real value functions better than the smooth activations do.
ACTIVATION = "relu"
WIDTH = 32
DEPTH = 4
RADIUS = 300.0
# A network's input is the transformed state with this RMS norm, followed by this constant.
_INPUT_NORM = 1.35
_CONSTANT_INPUT = 0.67
# A transform is learned from the gradients at this many states. With more features than this, it is diagonal.
_GRADIENT_STATES = 1000
_MOST_FEATURES_TO_MIX = 16
_LEAST_STRETCH = 0.02  # relative to the direction that is stretched most


@dataclass(frozen=True)
class TDSettings:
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


def fit_network(data: KFoldData, transform: Floats, settings: TDSettings, fold: int, number: int) -> Network | None:
    """Train a network on all folds but `fold`, or return None if it diverges.

    `number` gives each candidate its own seeds. The transform is merged into the first layer, so the network takes
    `data.inputs`.
    """
    input_map = block_diag(_INPUT_NORM * transform, _CONSTANT_INPUT).astype(np.float32)
    inputs = data.inputs @ input_map
    steps = data.steps(settings.lookahead)
    rows = np.flatnonzero(data.row_fold != fold)
    terminated = steps.discounts[rows] == 0
    transitions = Transitions(inputs[rows], steps.rewards[rows], inputs[steps.next_points[rows]], terminated)

    seed = (data.seed * 100 + number) * FOLDS + fold
    initial = Network.initialize(len(input_map), WIDTH, DEPTH, ACTIVATION, seed=seed)
    step_sizes = schedule("linear_decay", settings.step_size, settings.steps)
    learner = Learner(initial, PathOrder("iid", len(transitions), seed), step_sizes, Ball(RADIUS))
    run_data = RunData(transitions, data.gamma, np.array([settings.steps]), None, steps.spans[rows])
    (outcome,) = run_learners([learner], run_data)
    if outcome.diverged[-1]:
        return None
    first_layer, *other_layers = moved(initial, outcome.offsets).weights
    return replace(initial, weights=[first_layer @ input_map.T, *other_layers])


def candidate_of(data: KFoldData, networks: list[Network], settings: TDSettings, label: str) -> Candidate:
    """Make a candidate from one network for each fold. `label` names their transform in the report."""
    values = np.empty(len(data.points))
    for fold, network in enumerate(networks):
        values[data.fold == fold] = _values(network, data.inputs[data.fold == fold])

    def by_fold() -> Floats:
        return np.array([_values(network, data.inputs) for network in networks])

    description = f"n = {settings.lookahead}, step size {settings.step_size:g}, {settings.steps:,} steps, {label}"
    return Candidate(NETWORK, description, values, by_fold, networks)


def gradient_transform(data: KFoldData, networks: list[Network]) -> Floats:
    """An input transform that stretches the directions in which the networks' value changes.

    It comes from the mean outer product of the value's gradient in the state. With many features that matrix is mostly
    noise, so then only its diagonal is used.
    """
    sample = data.inputs[: len(data) : 1 + len(data) // _GRADIENT_STATES]
    slopes = np.concatenate(
        [Gradients.at(network, sample).signals[0] @ network.weights[0][:, :-1] for network in networks]
    )
    if slopes.shape[1] > _MOST_FEATURES_TO_MIX:
        sizes = np.mean(slopes**2, axis=0)
        directions = np.eye(slopes.shape[1])
    else:
        squares, directions = np.linalg.eigh(slopes.T @ slopes)
        sizes = np.sqrt(np.maximum(squares, 0))
    return normalised(data, directions * (sizes / max(sizes.max(), 1e-30) + _LEAST_STRETCH))
