"""Train one network on transitions in memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from neural_td.core.arrays import finite
from neural_td.core.network import Network, moved
from neural_td.core.projections import Projection
from neural_td.core.sampling import StepSizes
from neural_td.core.transitions import Transitions
from neural_td.engines import Learner, Problem, choose_engine, run_learners


@dataclass(frozen=True)
class Run:
    """The outcome of `train`. A diverged run's `network` is of no use, and its `distance` is NaN."""

    network: Network
    distance: float  # ‖θ_T - θ0‖
    diverged: bool
    engine: str
    device: str


def given_step_sizes(step_size: ArrayLike, steps: int, length: str) -> StepSizes:
    """A user's one number, or one per step. `length` says where the number of steps comes from."""
    alphas = finite("step_size", np.atleast_1d(np.asarray(step_size)), 1)
    if len(alphas) not in (1, steps):
        raise ValueError(f"step_size has {len(alphas)} entries, but {length}")
    if (alphas < 0).any():
        raise ValueError(f"step_size must not be negative, but holds {alphas.min()}")
    per_step = np.broadcast_to(alphas, steps)
    return lambda t: per_step[t]


def train(
    net: Network,
    data: Transitions,
    gamma: float,
    step_size: ArrayLike,
    projection: Projection | None = None,
    *,
    engine: str = "auto",
    device: str | None = None,
) -> Run:
    """Run projected neural TD (Eq. 6), one step per row of `data`, in order. `net` is left unchanged.

    `step_size` (α) is one number, or one per row. `projection` is `Ball`, `LayerBall`, `NeuronBall` or None,
    centred on `net`. `engine` is `auto`, `numba`, `torch` or `reference`; `device` is `auto`, `cpu`, `cuda` or
    `cuda:N`.
    """
    step_sizes = given_step_sizes(step_size, len(data), f"data has {len(data)} rows")
    learner = Learner(net, lambda t: t, step_sizes, projection)
    problem = Problem(data, gamma, checkpoints=np.array([len(data)]))
    # One learner cannot fill a GPU, so only an explicit request takes it there.
    engine, device = choose_engine(engine, device or "auto")
    (outcome,) = run_learners([learner], problem, engine, device)
    distance = float(outcome.curve("distance")[-1])
    return Run(moved(net, outcome.offsets), distance, bool(outcome.diverged[-1]), engine, device)
