"""Single runs on one problem: hand each to its engine or its class, and measure it in the task's own units."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from neural_td.core.activations import ACTIVATIONS
from neural_td.core.arrays import Floats
from neural_td.core.gradients import Gradients
from neural_td.core.metrics import METRICS
from neural_td.core.network import Network, moved, readout_gain
from neural_td.engines import Learner, Outcome, run_learners
from neural_td.methods import class_of
from neural_td.methods.interface import Method
from neural_td.methods.n_step import looking_ahead
from neural_td.study.data import PreparedProblem
from neural_td.study.settings import Setting
from neural_td.user_code import named

_GRADIENT_STATES = 16


class Run(NamedTuple):
    """One seed's part of a `Result`."""

    curves: dict[str, Floats]
    start_gradient: float
    values: Floats
    constant_errors: dict[str, float]
    capped: bool
    seconds: float  # of CPU time, measuring included


def _measured(
    setting: Setting, outcome: Outcome, posed: PreparedProblem, values: Floats, gradient: float, seconds: float
) -> Run:
    def in_raw_units(measured: dict[str, Any]) -> dict[str, Any]:
        """Distances and gradients stay in the network's own units."""
        return {name: value / posed.scaler.scale ** METRICS[name].reward_power for name, value in measured.items()}

    reach = ACTIVATIONS[setting.activation].bound * setting.width**0.5 * readout_gain(setting.scaling, setting.width)
    capped = not setting.model and reach < np.abs(posed.held_out.values).max()
    curves, constants = in_raw_units(outcome.measured), in_raw_units(posed.constant_errors)
    return Run(curves, gradient, posed.scaler.raw(values), constants, bool(capped), seconds)


def _kept_states(setting: Setting, posed: PreparedProblem) -> Floats:
    return posed.kept_states if setting.keep_values else posed.kept_states[:0]


def _by_engine(settings: list[Setting], posed: PreparedProblem, engine: str, device: str) -> Iterator[Run]:
    """The learners go as one stream, so that a GPU can batch them."""
    problem, held_out = posed.problem, posed.held_out
    if settings[0].method == "n_step":
        problem = looking_ahead(problem, posed.ends, settings[0].own["n"])
    some_states = held_out.states[held_out.first[:: math.ceil(len(held_out.first) / _GRADIENT_STATES)]]
    waiting = deque[Network]()  # a network is kept only until its outcome has come

    def learners() -> Iterator[Learner]:
        for setting in settings:
            learner = setting.learner(problem.data.states.shape[1], len(problem.data))
            waiting.append(learner.network)
            yield learner

    outcomes = run_learners(learners(), problem, engine, device)
    for setting in settings:
        began = time.process_time()
        outcome, seconds, start = next(outcomes), time.process_time() - began, waiting.popleft()
        gradient = np.nan if setting.model == "infinite" else Gradients.at(start, some_states).norms().mean()
        values = np.full(len(_kept_states(setting, posed)), np.nan)
        if setting.keep_values and not outcome.diverged[-1]:
            values = moved(start, outcome.offsets).value(posed.kept_states)
        yield _measured(setting, outcome, posed, values, float(gradient), seconds)


def _by_class(setting: Setting, posed: PreparedProblem, classes: Mapping[str, Any]) -> Run:
    reference, data = str(class_of(setting.method)), posed.problem.data
    method = Method(reference, classes.get(reference) or named(reference), setting.step_size, setting.own)
    ends, began = posed.ends | (setting.sampling == "iid"), time.process_time()
    learner = setting.learner(data.states.shape[1], len(data))
    outcome, values = method.run(learner, posed.problem, ends, _kept_states(setting, posed))
    return _measured(setting, outcome, posed, values, np.nan, time.process_time() - began)


def run_alike(
    settings: list[Setting], posed: PreparedProblem, engine: str, device: str, classes: Mapping[str, Any]
) -> Iterator[Run]:
    """Each setting is one run. They share their problem, their method and its settings."""
    if engine == "method":
        return (_by_class(setting, posed, classes) for setting in settings)
    return _by_engine(settings, posed, engine, device)
