"""Rough costs of jobs, to choose a device and to ask a scheduler for memory and time."""

import math
from collections.abc import Callable

from neural_td.config.branches import Theory
from neural_td.config.inputs import USUAL_FEATURES
from neural_td.config.tasks import TaskConfig
from neural_td.core.network import weight_count
from neural_td.engines.gpus import Verdict
from neural_td.study.settings import Setting

# One core of the machine in docs/performance.md. `benchmarks/requests_check.py` holds these to a finished study.
_SECONDS_PER_STEP = 1e-6
_SECONDS_PER_WEIGHT_STEP = 3.2e-10
_SECONDS_PER_WEIGHT_STATE = 2.4e-11
_SECONDS_PER_ACTIVATION = 4e-10
_SECONDS_PER_LINEARISED_STEP = 1e-5
_SECONDS_PER_KERNEL_STEP, _SECONDS_PER_ENTRY, _SECONDS_PER_KERNEL_ENTRY = 2e-6, 5e-10, 3e-8
# Nothing is known of a user's method, so it is taken for a loop of torch's autograd.
_SECONDS_PER_CLASS_STEP, _SECONDS_PER_AUTOGRAD_STEP = {"average": 1e-5, "adam": 5e-5, "lstd": 1e-5}, 5e-4
# A scheduler is asked for this many times the estimate, for slower and busier nodes.
_MARGIN = 4
_SECONDS_PER_WEIGHT_DRAWN = 3e-8
# No GPU can save a job time if it is shorter than loading torch.
_SECONDS_TO_LOAD_TORCH = 1

POLICY_MEGABYTES, THEORY_MEGABYTES = 1500, 1000


def weights(setting: Setting) -> int:
    return 0 if setting.model == "infinite" else weight_count(USUAL_FEATURES, setting.width, setting.depth)


def _kernel_states(setting: Setting) -> int:
    rows = min(setting.steps, setting.path_steps or setting.steps)
    return rows + setting.held_out_steps if setting.model == "infinite" else 0


def cpu_seconds(settings: list[Setting]) -> float:
    seconds = 0.0
    for each in settings:
        if each.model == "infinite":
            seconds += each.seeds * each.steps * (_SECONDS_PER_KERNEL_STEP + _SECONDS_PER_ENTRY * _kernel_states(each))
            continue
        step = _SECONDS_PER_STEP + _SECONDS_PER_WEIGHT_STEP * weights(each)
        step = 3 * step + _SECONDS_PER_LINEARISED_STEP if each.linearised else step
        step += (
            _SECONDS_PER_CLASS_STEP.get(each.method or "", _SECONDS_PER_AUTOGRAD_STEP) if each.model == "method" else 0
        )
        state = _SECONDS_PER_WEIGHT_STATE * weights(each) + _SECONDS_PER_ACTIVATION * each.width * each.depth
        run = each.steps * step + each.checkpoint_count * each.held_out_steps * state
        seconds += each.run_count * (run + _SECONDS_PER_WEIGHT_DRAWN * weights(each))
    return seconds


def kernel_seconds(settings: list[Setting]) -> float:
    """The infinite network's kernel is made about once for each depth and seed."""
    kernels = {(each.depth, each.seeds, _kernel_states(each)) for each in settings}
    return sum(depth * seeds * states**2 * _SECONDS_PER_KERNEL_ENTRY for depth, seeds, states in kernels)


def gpu_pays(settings: list[Setting], find_gpu: Callable[[], Verdict | None]) -> bool:
    """By the times of the GPU's trial, in which one core was timed too."""
    networks = [each for each in settings if not each.model]
    if cpu_seconds(networks) < _SECONDS_TO_LOAD_TORCH or not (gpu := find_gpu()):
        return False
    work = cpu_seconds(networks) / _SECONDS_PER_WEIGHT_STEP  # as so many steps of one weight
    layer_steps = sum(each.steps * each.depth * len(each.policy_range) for each in networks)
    return gpu.start + layer_steps * gpu.layer_step + work * gpu.weight_step < work * gpu.core_weight_step


def minutes(seconds: float) -> int:
    """The time to ask for. The first minute is for starting up, and for compiling the kernel on a new node."""
    return 1 + math.ceil(_MARGIN * seconds / 60)


def td_megabytes(settings: list[Setting], entries: int, on_gpu: bool) -> int:
    """The interpreter and compiler, copies of the data, one network in several forms, and all the curves."""
    curves = sum(each.seeds * each.checkpoint_count for each in settings)
    needed = (
        70 * entries + 80 * max(map(weights, settings)) + 200 * curves + 20 * max(map(_kernel_states, settings)) ** 2
    )
    with_torch = any(each.model == "method" for each in settings)
    return (6000 if on_gpu else 1500 if with_torch else 600) + needed // 10**6


def policy_minutes(task: TaskConfig) -> int:
    """Off-policy algorithms take a gradient step for each step of the task."""
    steps = task.policy.timesteps if task.kind == "trained" else 0
    return minutes(30 + steps * (1e-3 if task.policy.algorithm in ("ppo", "a2c") else 8e-3))


def collection_minutes(task: TaskConfig) -> int:
    return minutes(
        (120 if task.log else 15) + 2e-4 * (task.path_steps + 10 * task.held_out_steps + 4000 * task.held_out_episodes)
    )


def collection_megabytes(task: TaskConfig, entries: int) -> int:
    return 4000 if task.log else 1200 + 30 * entries // 10**6


def theory_minutes(theory: Theory) -> int:
    sampled = theory.steps * sum(width**2 for width in theory.widths[::2]) * 1e-8
    return minutes(theory.states / 20 * (4e-4 * sum(theory.horizons) + sampled) + 4e-5 * max(theory.widths) ** 2)


def tables_megabytes(curve_rows: int) -> int:
    return 800 + curve_rows // 1500


START_SECONDS = 0.4
_TORCH_SECONDS = 5
_SUMMARY_SECONDS = {"tables": 2.0, "figures": 10.0, "report": 9.0}


def policy_seconds(task: TaskConfig) -> float:
    """Training stops at the threshold, which usually takes about a quarter of the budget."""
    if task.kind != "trained":
        return _TORCH_SECONDS
    steps = task.policy.timesteps / (1 if task.policy.threshold is None else 4)
    return _TORCH_SECONDS + steps * (2e-4 if task.policy.algorithm in ("ppo", "a2c") else 1e-3)


def collection_seconds(task: TaskConfig) -> float:
    return _TORCH_SECONDS + 2e-5 * (task.path_steps + 10 * task.held_out_steps)


def theory_seconds(theory: Theory) -> float:
    """A seed takes about 6 s for each minute that it asks a cluster for, past the minute to start and the rounding."""
    return 6 * (theory_minutes(theory) - 1.5)


def summary_seconds(stage: str | None) -> float:
    return _SUMMARY_SECONDS.get(stage or "", 0.0)
