"""Methods that are rules, which `neural_td.rules` runs. JAX is imported only once one does run."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from neural_td.core.extras import NEEDS_JAX
from neural_td.core.network import weight_count
from neural_td.core.settings import PAPERS_NETWORK, Options, Setting
from neural_td.core.transitions import is_off_policy
from neural_td.digests import user_sources
from neural_td.engines import Learner, Problem, gpus
from neural_td.errors import StudyError
from neural_td.files import PACKAGE
from neural_td.methods.costs import network_megabytes, network_seconds
from neural_td.methods.interface import Fit, Method, Parameter, PreparedProblem
from neural_td.user_code import named, was_given

# The shipped networks other than the paper's. They are given the study's activation too.
NETWORKS = ("mlp", "spiral")
# A batch holds at most this many weights, of which a rule keeps a few copies.
_MOST_WEIGHTS = 2**25
NO_CUDA_BUILD = "JAX has no CUDA build, which `pip install 'jax[cuda13]'` installs."
_FOUND_PURE: set[Any] = set()


def _require_jax() -> None:
    if not find_spec("jax"):
        raise StudyError(NEEDS_JAX)


def _rules(module: str) -> Any:
    """Import a module of `neural_td.rules`, by name, so that editing it reruns no job that has no rule."""
    _require_jax()
    return import_module(f"neural_td.rules.{module}")


def rule_files() -> list[Path]:
    """The files that run every rule."""
    _require_jax()
    return sorted(PACKAGE.glob("rules/*.py"))


def network_files(network: str) -> list[Path]:
    """The files that a network of a config needs, beyond those that every TD job imports."""
    if ":" not in network:
        return rule_files() if network in NETWORKS else []
    return rule_files() + ([] if was_given(network) else user_sources(network.partition(":")[0]))


def forget_compiled_rules() -> None:
    """Make the next run compile its rule afresh, if any has run in this process."""
    _FOUND_PURE.clear()
    if engine := sys.modules.get("neural_td.rules.engine"):
        engine.forget()


def jax_has_cuda() -> bool:
    """Whether JAX's CUDA plugin is installed."""
    return find_spec("jax_plugins") is not None


def jax_gpu_fault(device: str) -> str:
    """Say why JAX cannot run rules on a GPU. The text is empty if JAX passes its trial there."""
    return gpus.verdict(int(device.partition(":")[2] or 0), True).fault if jax_has_cuda() else NO_CUDA_BUILD


def _split(settings: Options) -> tuple[Options, dict[str, float]]:
    """The settings that a rule is compiled for, and those that are traced, which are the floats."""
    traced = {key: value for key, value in settings.items() if isinstance(value, float)}
    return Options({key: value for key, value in settings.items() if key not in traced}), traced


@dataclass
class RuleMethod(Method):
    """The rule `reference`, written as `module:Class`, or given as `make`.

    `passes` is its cost in steps of the kernel. With `rows_from` it stands in for one of the kernel's methods, whose
    settings decide the rows that it learns from, and are not the rule's.
    """

    reference: str
    description: str
    parameters: Mapping[str, Parameter] | None = None
    passes: int = 3
    sampling: str | None = None
    make: Callable[..., Any] | None = None
    rows_from: Callable[[Setting, PreparedProblem], Problem] | None = None

    takes_ball = is_rule = may_use_jax = True

    @property
    def uses_gpu(self) -> bool:
        return jax_has_cuda()

    def source_files(self) -> list[Path]:
        return rule_files()

    def place(self, engine: str, device: str) -> tuple[str, str]:
        return "jax", "cpu" if device == "cpu" or jax_gpu_fault(device) else device

    def batches_on(self, device: str) -> bool:
        return device != "cpu"

    def batch_key(self, setting: Setting) -> tuple[object, ...]:
        algorithm, (fixed, traced) = setting.algorithm, _split(setting.algorithm.settings)
        own = algorithm.settings if self.rows_from else (fixed, sorted(traced))
        shared = algorithm.method, algorithm.optimizer, algorithm.projection, algorithm.sampling
        return type(self), own, *shared, setting.network, setting.recording

    def seconds(self, setting: Setting) -> float:
        return network_seconds(setting, 2e-6, self.passes + 3 * (setting.algorithm.optimizer == "adam"))

    def setup_seconds(self, setting: Setting) -> float:
        return 5.0  # to import JAX, and to compile

    def megabytes(self, setting: Setting) -> float:
        return network_megabytes(setting) + 900

    def run(self, settings: list[Setting], prepared: PreparedProblem, engine: str, device: str) -> Iterator[Fit]:
        """On a GPU the runs go as one batch, as far as it has room. A CPU is faster on one at a time."""
        _rules("engine").start_jax(device)
        size, features = settings[0].network, prepared.problem.data.states.shape[1]
        room = max(1, _MOST_WEIGHTS // weight_count(features, size.width, size.depth))
        count, explained = room if self.batches_on(device) else 1, _rules("mistakes").explained
        for start in range(0, len(settings), count):
            try:
                yield from self._run_batch(settings[start : start + count], prepared, device)
            except Exception as error:
                if device != "cpu" and isinstance(error, RuntimeError):  # the job may fall back to the CPU
                    raise
                names = [self.reference] * (not self.rows_from) + [size.network] * (size.network != PAPERS_NETWORK)
                raise explained(" on ".join(names) or self.description, error) from None

    def _network(self, setting: Setting, learner: Learner) -> Any:
        size, engine = setting.network, _rules("engine")
        if size.network == PAPERS_NETWORK:
            return engine.papers_network(learner)
        sizes = learner.seed, learner.network.input_dim, size.width, size.depth
        if size.network in NETWORKS:
            return engine.made_network(getattr(_rules("networks"), size.network), *sizes, size.activation)
        return engine.made_network(named(size.network), *sizes)

    def _run_batch(self, settings: list[Setting], prepared: PreparedProblem, device: str) -> list[Fit]:
        engine, first, began = _rules("engine"), settings[0], time.perf_counter()
        problem = self.rows_from(first, prepared) if self.rows_from else prepared.problem
        own = [_split(Options() if self.rows_from else each.algorithm.settings) for each in settings]
        recipe = engine.RuleRecipe(self.make or named(self.reference), own[0][0], first.algorithm.optimizer == "adam")
        runs = [
            engine.RuleRun(learner := self.learner(setting, problem), self._network(setting, learner), traced)
            for setting, (_, traced) in zip(settings, own, strict=True)
        ]
        data, tracing = prepared.problem.data, _rules("tracing")
        if (self.make or ":" in first.network.network) and (recipe, first.network) not in _FOUND_PURE:
            tracing.check_pure(recipe, runs[0], data.states[0])
            _FOUND_PURE.add((recipe, first.network))
        ends = prepared.ends | data.terminated | data.truncated | (first.algorithm.sampling == "iid")
        found = list(engine.run(recipe, runs, problem, ends, prepared.states_kept_by(first), device))
        ignored = is_off_policy(data) and not tracing.reads_ratios(recipe, runs[0], data.states[0])
        seconds = (time.perf_counter() - began) / len(runs) if device != "cpu" else None
        return [Fit(outcome, values, ignored_ratios=ignored, seconds=seconds) for outcome, values in found]
