"""Rough costs of a TD job, to choose its device and to ask a scheduler for memory and time."""

from neural_td.network import weight_count
from neural_td.study.settings import Setting

# One core of the machine in docs/performance.md.
_SECONDS_PER_STEP = 2e-6
_SECONDS_PER_WEIGHT_STEP = 7e-10
_SECONDS_PER_WEIGHT_STATE = 3e-11
_SECONDS_PER_ACTIVATION = 1e-9
_SECONDS_PER_WEIGHT_DRAWN = 3e-8
# Assumed, not measured: loading torch and CUDA, replaying one layer's kernels, and a card against a core.
_CUDA_START_SECONDS = 10
_CUDA_SECONDS_PER_LAYER_STEP = 7e-5
_CUDA_SPEEDUP = 10

_INPUTS = 8


def weights(setting: Setting) -> int:
    return weight_count(_INPUTS, setting.width, setting.depth)


def cpu_seconds(settings: list[Setting], held_out_states: int) -> float:
    seconds = 0.0
    for each in settings:
        step = _SECONDS_PER_STEP + _SECONDS_PER_WEIGHT_STEP * weights(each)
        state = _SECONDS_PER_WEIGHT_STATE * weights(each) + _SECONDS_PER_ACTIVATION * each.width * each.depth
        run = each.steps * step + each.checkpoint_count * held_out_states * state
        seconds += each.seeds * (run + _SECONDS_PER_WEIGHT_DRAWN * weights(each))
    return seconds


def gpu_pays(settings: list[Setting], held_out_states: int) -> bool:
    on_cpu = cpu_seconds(settings, held_out_states)
    launches = sum(each.steps * each.depth for each in settings) * _CUDA_SECONDS_PER_LAYER_STEP
    return _CUDA_START_SECONDS + launches + on_cpu / _CUDA_SPEEDUP < on_cpu
