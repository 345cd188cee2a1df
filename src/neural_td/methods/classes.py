"""Methods that are classes of this form. They are measured as the engines' runs are.

class Mine:
    def __init__(self, network, gamma, step_size, rng, **settings): ...
    def learn(self, rows): ...
    def value(self, states): ...
"""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.core.arrays import Floats
from neural_td.core.settings import Setting
from neural_td.core.streams import Stream, generator
from neural_td.core.transitions import is_off_policy
from neural_td.digests import module_files
from neural_td.engines.interface import DIVERGED
from neural_td.engines.outcome import Measurements
from neural_td.errors import StudyError
from neural_td.methods.costs import network_megabytes, network_seconds
from neural_td.methods.interface import CLASS_ENGINE, Fit, Method, Parameter, PreparedProblem, Samples
from neural_td.user_code import global_generators, named, raised_in


class _WatchedSamples(Samples):
    """Samples that note whether their ratios were read."""

    ratios_read = False

    def __getattribute__(self, name: str) -> Any:
        if name in ("ratios", "__dict__"):
            self.ratios_read = True
        return super().__getattribute__(name)


@dataclass
class ClassMethod(Method):
    """The class `reference`, written as `module:Class`. It is imported when it runs, unless `make` gives it."""

    reference: str
    description: str
    parameters: Mapping[str, Parameter] | None = None
    step_size: float | None = None
    seconds_per_step: float = 0.0
    make: Callable[..., Any] | None = None
    has_network: bool = True

    def source_files(self) -> list[Path]:
        return module_files(self.reference.partition(":")[0])[-1:]

    def place(self, engine: str, device: str) -> tuple[str, str]:
        return CLASS_ENGINE, "cpu"

    def seconds(self, setting: Setting) -> float:
        return network_seconds(setting, self.seconds_per_step)

    def megabytes(self, setting: Setting) -> float:
        return network_megabytes(setting) + 900  # for torch

    def run(self, settings: list[Setting], prepared: PreparedProblem, engine: str, device: str) -> Iterator[Fit]:
        make = self.make or named(self.reference)  # here, so that no run's time includes the import
        return (self._guarded(make, setting, prepared) for setting in settings)

    def _guarded(self, make: Callable[..., Any], setting: Setting, prepared: PreparedProblem) -> Fit:
        """Make one run with seeded global generators, and show an exception at the user's line."""
        try:
            with global_generators([setting.replicates.first_seed, Stream.METHOD]), np.errstate(all="ignore"):
                return self._learn(make, setting, prepared)
        except Exception as error:
            raise raised_in(self.reference, error) from None

    def _learn(self, make: Callable[..., Any], setting: Setting, prepared: PreparedProblem) -> Fit:
        """Make one run. It has diverged once a value is past 10¹² or not a number."""
        problem, algorithm, kept = prepared.problem, setting.algorithm, prepared.states_kept_by(setting)
        learner, ends = self.learner(setting, problem), prepared.ends | (algorithm.sampling == "iid")
        network, rng = deepcopy(learner.network), generator(learner.seed, Stream.METHOD)
        instance = make(network, problem.gamma, algorithm.step_size, rng, **deepcopy(algorithm.settings))
        measurements, done, ignored = Measurements(learner, problem), 0, is_off_policy(problem.data)
        for index, checkpoint in enumerate(problem.checkpoints):
            if checkpoint > done:
                steps, done = np.arange(done, checkpoint), checkpoint
                rows = _WatchedSamples(problem.data, problem.rows(learner, steps), ends, learner.step_sizes(steps))
                instance.learn(rows)
                ignored &= not rows.ratios_read
            values = self._values(instance, prepared.held_out.states)
            if not (np.abs(values) <= DIVERGED).all():
                return Fit(measurements.outcome([]), np.full(len(kept), np.nan), ignored_ratios=ignored)
            measurements.record_values(index, values)
        values = self._values(instance, kept) if len(kept) else np.zeros(0)
        return Fit(measurements.outcome([]), values, ignored_ratios=ignored)

    def _values(self, instance: Any, states: Floats) -> Floats:
        """Call the instance's `value`, and check what it returns."""
        given = instance.value(states.copy())
        values = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
        if values.shape not in ((len(states),), (len(states), 1)) or values.dtype.kind not in "fiu":
            found = f"an array of shape {values.shape}" if values.ndim else f"{given!r:.40}"
            raise StudyError(
                f"{self.reference}.value must give a number for each of {len(states):,} states, but gave {found}"
            )
        return values.ravel().astype(np.float64)
