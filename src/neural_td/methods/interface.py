"""What every method says of itself, what it is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.core.held_out import HeldOut
from neural_td.core.metrics import constant_errors, metric_named
from neural_td.core.network import Network, linear_network
from neural_td.core.sampling import PathOrder, schedule
from neural_td.core.scaling import ValueScaler
from neural_td.core.settings import Setting
from neural_td.core.transitions import Transitions, rows_of
from neural_td.engines import Learner, Outcome, Problem

# The engine of a method that is a class, whose weights we do not see.
CLASS_ENGINE = "method"


def measures(engine: str, metric: str) -> bool:
    """Whether the runs of an engine have a metric."""
    return engine != CLASS_ENGINE or not metric_named(metric).needs_weights


class Samples(Transitions):
    """The rows that a method's `learn` is given: `Transitions`, with two more arrays.

    Args:
        data: The transitions from which the rows are taken.
        rows: Their indices in `data`, in the order in which they are learned from.
        ends: A flag for each row of `data`.
        step_sizes: A step size for each of `rows`.

    Attributes:
        ends: True where the next sample does not go on from this one: at a termination, at a time limit, at the end
            of the path, and after every i.i.d. draw.
        step_sizes: Each row's step size under the study's schedule. On off-policy data, multiply it by `ratios`.
    """

    def __init__(self, data: Transitions, rows: Indices | slice, ends: Flags, step_sizes: Floats) -> None:
        super().__init__(**rows_of(data, rows))
        self.ends, self.step_sizes = ends[rows] | self.terminated | self.truncated, np.array(step_sizes)


@dataclass(frozen=True, eq=False)
class PreparedProblem:
    """One policy's data, scaled for one `Objective`."""

    problem: Problem
    held_out: HeldOut
    scaler: ValueScaler
    kept_states: Floats  # those whose learned values a setting may keep
    ends: Flags  # the training rows after which the path does not go on
    truth: str = ""  # the kind of true values
    truth_error: float = 0.0  # how large an error they can hide, in the task's units

    @classmethod
    def worth_zero(cls, data: Transitions, gamma: float, checkpoints: Indices, ends: Flags) -> Self:
        """A problem for a check of a method, which is tested on its training rows against values of 0."""
        held_out = HeldOut.of(data, 0 * data.rewards, 0 * data.rewards)
        return cls(Problem(data, gamma, checkpoints, held_out), held_out, ValueScaler(gamma), data.states, ends)

    @cached_property
    def constant_errors(self) -> dict[str, float]:
        """Each error of the best constant prediction."""
        return constant_errors(self.held_out, self.problem.gamma)

    def states_kept_by(self, setting: Setting) -> Floats:
        return self.kept_states if setting.recording.keep_values else self.kept_states[:0]


class Fit(NamedTuple):
    """The end of one run, in the scaled units in which it learned."""

    outcome: Outcome
    values: Floats  # of the states that its setting keeps
    start_gradient: float = np.nan  # the mean of ‖∇V(s, θ0)‖
    capped: bool = False  # a bounded activation cannot reach the true values
    ignored_ratios: bool = False  # the data were off-policy, and the method never read their ratios
    seconds: float | None = None  # its share of a batch's time, where the process's CPU time would mislead


class Parameter(NamedTuple):
    """A method's own setting. It is at most `largest`, and a whole number if its default is one.

    It is above 0, unless `may_be_zero`.
    """

    meaning: str
    default: float
    may_be_zero: bool = False
    largest: float = 10_000


class Method(ABC):
    """A way to learn values. A study asks these attributes, and never branches on a method's name."""

    description: str  # for the report
    parameters: Mapping[str, Parameter] | None = None  # None if it takes any keywords
    step_size: float | None = None  # its default, where the study's would not suit it
    is_users = False  # a user's method is tried before any job starts
    takes_ball = False
    projects = False  # whether its arm has a ball unless it says otherwise
    sampling: str | None = None  # its default, where the study's would not suit it: `markov` if it keeps traces
    is_rule = False  # whether it can run as a rule, and so on any network and with Adam
    has_network = True
    may_use_jax = False  # known without importing a user's module

    @property
    def uses_jax(self) -> bool:
        return self.may_use_jax

    @property
    def uses_gpu(self) -> bool:
        return False

    def source_files(self) -> list[Path]:
        """The files that define it, beyond those that every TD job imports. Editing one reruns its jobs."""
        return []

    def for_linear_network(self) -> Self:
        """The method as it runs on a linear network."""
        return self

    def as_rule(self) -> "Method":
        """The method as it runs on another network than the paper's, or with Adam."""
        return self

    def batches_on(self, device: str) -> bool:
        """Whether more runs at once cost it little on that device, so that tuning should batch its candidates."""
        return False

    def batch_key(self, setting: Setting) -> tuple[object, ...]:
        """What the settings of one call of `run` must share, besides their objective."""
        return type(self), setting.algorithm.method, setting.algorithm.settings

    @abstractmethod
    def place(self, engine: str, device: str) -> tuple[str, str]:
        """The engine and device on which it runs, given the study's."""

    @abstractmethod
    def run(self, settings: list[Setting], prepared: PreparedProblem, engine: str, device: str) -> Iterator[Fit]:
        """Make one run for each setting, in order."""

    @abstractmethod
    def seconds(self, setting: Setting) -> float:
        """Estimate one run's time on one core of the machine in docs/performance.md."""

    def setup_seconds(self, setting: Setting) -> float:
        """Estimate the work that all of a job's runs of this size share."""
        return 0.0

    @abstractmethod
    def megabytes(self, setting: Setting) -> float:
        """Estimate a job's memory, apart from its data and its curves."""

    def learner(self, setting: Setting, problem: Problem) -> Learner:
        """The start of a setting's first run. The seed alone fixes θ0 and the order of samples, which pairs arms."""
        seed, size, algorithm = setting.replicates.first_seed, setting.network, setting.algorithm
        rows, features = problem.data.states.shape
        if size.is_linear:
            network = linear_network(np.zeros(features) if problem.initial_weights is None else problem.initial_weights)
        else:
            network = Network.initialize(features, size.width, size.depth, size.activation, size.scaling, seed)
        step_sizes = schedule(algorithm.step_schedule, algorithm.step_size, setting.objective.steps)
        return Learner(network, PathOrder(algorithm.sampling, rows, seed), step_sizes, algorithm.ball, seed)
