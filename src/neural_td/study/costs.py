"""The cost model. It sizes the requests to a cluster, gives the console its time left, and chooses a device.

Times are for one core of the machine in docs/performance.md. Methods and tasks estimate their own, and
`benchmarks/requests_check.py` holds the estimates to a finished study.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from neural_td.config.branches import Theory
from neural_td.core.settings import Setting
from neural_td.engines.gpus import TRIAL_SECONDS, GpuCheck
from neural_td.methods import method_of
from neural_td.methods.costs import SECONDS_PER_WEIGHT_STEP
from neural_td.methods.rule import jax_has_cuda

# A scheduler is asked for this many times the estimate, for slower and busier nodes.
_MARGIN = 4
_START_SECONDS = 0.4
# No GPU can save a job time if it is shorter than loading torch.
_SECONDS_TO_LOAD_TORCH = 1
# A cluster's GPUs are unknown when a job is submitted, so it is planned for a slow one. That is no faster than a core,
# and also takes this long to start, and to launch the kernels of one layer's step. Neither has been measured.
_GPU_START_SECONDS, _GPU_LAYER_SECONDS = 15, 1e-4


class Cost(NamedTuple):
    """A job's usual time, its memory, and how many times longer than usual it may rightly take.

    `trial_seconds` is the most that it may first spend on the trials of a GPU that is new to it.
    """

    seconds: float
    megabytes: float
    overrun: float = 1
    trial_seconds: float = 0

    @property
    def minutes(self) -> int:
        """The time to ask for. The first minute is for starting up, and for compiling the kernel on a new node."""
        return 1 + math.ceil((self.trial_seconds + _MARGIN * self.overrun * self.seconds) / 60)


# Of a chapter's figures, or of the report.
SUMMARY = Cost(8, 1000, overrun=7)


def tables_cost(curve_rows: int) -> Cost:
    return Cost(2 + curve_rows / 50_000, 800 + curve_rows / 1500, overrun=15)


def claims_cost(curve_rows: int) -> Cost:
    """The claims are judged on five subsets of the runs, each with tables of its own."""
    tables = tables_cost(curve_rows)
    return tables._replace(seconds=3 * tables.seconds)


def theory_cost(theory: Theory) -> Cost:
    """Estimate one seed of every experiment on finite chains."""
    sampled = 1.6e-4 * sum(theory.horizons) + 4e-9 * theory.steps * sum(width**2 for width in theory.widths[::2])
    return Cost(3 + theory.states / 20 * sampled + 1.6e-5 * max(theory.widths) ** 2, 1000, overrun=2.5)


def run_seconds(settings: list[Setting]) -> float:
    return sum(each.run_count * method_of(each).seconds(each) for each in settings)


def _layer_steps(setting: Setting) -> int:
    """The layers' steps that a GPU takes one after another. A policy's seeds are one batch, as is a tuning trial."""
    batches = len(setting.replicates.policy_range) + setting.run_count - len(setting.replicates.seed_range)
    return batches * setting.objective.steps * setting.network.depth


def td_cost(settings: list[Setting], repeats: int, entries: int, on_gpu: bool) -> Cost:
    """Estimate a job that runs each setting `repeats` times, on training states of `entries` numbers."""
    setup = sum({method_of(each).setup_seconds(each) for each in settings})
    curves = sum(len(each.replicates.seed_range) * each.objective.checkpoint_count for each in settings)
    megabytes = max(method_of(each).megabytes(each) for each in settings) + 70e-6 * entries + 2e-4 * curves
    seconds = _START_SECONDS + repeats * run_seconds(settings) + setup
    if not on_gpu:
        return Cost(seconds, megabytes)
    able = [each for each in settings if method_of(each).uses_gpu]
    seconds += _GPU_START_SECONDS + repeats * _GPU_LAYER_SECONDS * sum(map(_layer_steps, able))
    trials = 1 + jax_has_cuda()  # torch's, and JAX's
    return Cost(seconds, megabytes + 5400, trial_seconds=trials * TRIAL_SECONDS)


def gpu_pays(settings: list[Setting], find_gpu: Callable[[], GpuCheck | None]) -> bool:
    """Whether a GPU would finish a job sooner, by the times of its trial, in which one core was timed too."""
    able = [each for each in settings if method_of(each).uses_gpu]
    if run_seconds(able) < _SECONDS_TO_LOAD_TORCH or not (gpu := find_gpu()):
        return False
    weight_steps = run_seconds(able) / SECONDS_PER_WEIGHT_STEP
    layer_steps = sum(map(_layer_steps, able))
    return gpu.start + layer_steps * gpu.layer_step + weight_steps * (gpu.weight_step - gpu.core_weight_step) < 0
