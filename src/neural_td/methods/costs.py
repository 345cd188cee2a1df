"""Estimates of the time and memory that the paper's network takes, on which each method bases its own."""

from neural_td.core.network import weight_count
from neural_td.core.settings import Setting

# Costs are estimated as for states of this many features, so that planning need not load any data.
USUAL_FEATURES = 8
SECONDS_PER_WEIGHT_STEP = 3.2e-10


def _weights(setting: Setting) -> int:
    return weight_count(USUAL_FEATURES, setting.network.width, setting.network.depth)


def network_seconds(setting: Setting, per_step: float = 0.0, passes: int = 1) -> float:
    """Estimate the time to draw the paper's network, to train it in the kernel, and to measure it.

    `per_step` is any further time that a step takes, and `passes` multiplies the kernel's.
    """
    weights, size, objective = _weights(setting), setting.network, setting.objective
    step = passes * (1e-6 + SECONDS_PER_WEIGHT_STEP * weights) + per_step
    state = 2.4e-11 * weights + 4e-10 * size.width * size.depth
    return 3e-8 * weights + objective.steps * step + objective.checkpoint_count * objective.held_out_steps * state


def network_megabytes(setting: Setting) -> float:
    """Estimate the memory of the interpreter, the compiler, and one network in several forms."""
    return 600 + 80e-6 * _weights(setting)
