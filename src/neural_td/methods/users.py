"""A user's method, which is a rule or a class. Which of the two is found out only once it must be imported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from neural_td.core.extras import NEEDS_JAX
from neural_td.core.settings import Setting
from neural_td.digests import user_sources
from neural_td.errors import StudyError
from neural_td.methods.classes import ClassMethod
from neural_td.methods.costs import network_megabytes, network_seconds
from neural_td.methods.interface import Fit, Method, PreparedProblem
from neural_td.methods.rule import RuleMethod, jax_has_cuda, rule_files
from neural_td.user_code import named
from neural_td.watching import note_named_files


@dataclass
class UsersMethod(Method):
    """The rule or class `description`, written as `module:Class`, or given as `make`."""

    description: str
    make: Callable[..., Any] | None = None

    is_users = takes_ball = is_rule = may_use_jax = True  # a class is refused a ball, or Adam, when it is tried

    @cached_property
    def imported(self) -> Method:
        """A class that has `update`, and no `learn`, is a rule."""
        try:
            make = self.make or named(self.description)
        except StudyError as error:
            if any(words in str(error) for words in ("named 'jax'", "named 'optax'", NEEDS_JAX)):
                raise StudyError(NEEDS_JAX) from None
            raise
        if hasattr(make, "update") and not hasattr(make, "learn"):
            return RuleMethod(self.description, self.description, make=make)
        return ClassMethod(self.description, self.description, make=make)

    @property
    def uses_jax(self) -> bool:
        return self.imported.uses_jax

    @property
    def uses_gpu(self) -> bool:
        return jax_has_cuda() and self.imported.uses_gpu

    def source_files(self) -> list[Path]:
        return user_sources(self.description.partition(":")[0]) + (rule_files() if find_spec("jax") else [])

    def seconds(self, setting: Setting) -> float:
        """Nothing is known of it, so it is taken for a loop of torch's autograd, or a costly rule if that is more."""
        return max(network_seconds(setting, 5e-4), network_seconds(setting, passes=10))

    def megabytes(self, setting: Setting) -> float:
        return network_megabytes(setting) + 900  # for torch or JAX

    def batch_key(self, setting: Setting) -> tuple[object, ...]:
        return self.imported.batch_key(setting)

    def batches_on(self, device: str) -> bool:
        return self.imported.batches_on(device)

    def place(self, engine: str, device: str) -> tuple[str, str]:
        return self.imported.place(engine, device)

    def run(self, settings: list[Setting], prepared: PreparedProblem, engine: str, device: str) -> Iterator[Fit]:
        algorithm = settings[0].algorithm
        note_named_files([each.algorithm.settings for each in settings])
        if not self.imported.is_rule and (algorithm.ball or algorithm.optimizer == "adam"):
            lacks = "has no ball" if algorithm.ball else "takes its own steps, and not Adam's"
            raise StudyError(f"{self.description} is a class with `learn`, which {lacks}. Write it as a rule")
        return self.imported.run(settings, prepared, engine, device)
