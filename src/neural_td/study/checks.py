"""Try a user's tasks, methods and metrics before any job starts, so that a mistake costs seconds."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neural_td.config.own_parts import BUILT_IN_NETWORKS
from neural_td.core.arrays import Flags
from neural_td.core.scaling import ValueScaler
from neural_td.core.transitions import Transitions
from neural_td.errors import StudyError
from neural_td.methods import method_of
from neural_td.methods.costs import USUAL_FEATURES
from neural_td.methods.interface import CLASS_ENGINE, Fit, PreparedProblem
from neural_td.methods.rule import NO_CUDA_BUILD, jax_has_cuda
from neural_td.study.cells import Cell
from neural_td.study.independence import check_repeats
from neural_td.study.own_metrics import own_metric
from neural_td.study.plan import Plan
from neural_td.watching import note_rehearsal

_ROWS = 64
_SOME_ENDS = np.arange(_ROWS) % 16 == 15


def check_task(plan: Plan, name: str) -> list[str]:
    """Try a task. Return the lines to show the user, or raise an error that names the task."""
    try:
        notes, warnings = plan.tasks[name].try_out(plan.policy(name), plan.gammas(name))
    except StudyError as error:
        raise StudyError(str(error) if str(error).startswith("tasks.") else f"tasks.{name}: {error}") from None
    return [*(f"{name}: {each}" for each in notes), *(f"Warning, {name}: {each}" for each in warnings)]


def check_metrics(plan: Plan) -> None:
    """Try each of a user's metrics on made-up values. It must give the same number for the same values."""
    held_out = _made_up(2, 0.9, ends=_SOME_ENDS).held_out
    held_out = replace(held_out, values=np.linspace(1, 2, _ROWS))
    values = np.linspace(0, 1, len(held_out.states))
    for name, reference in plan.study.metrics.items():
        try:
            measure = own_metric(reference, held_out, ValueScaler(0.9))
            first, _, again = measure(values), measure(-3 * values), measure(values)
        except StudyError as error:
            raise StudyError(f"metrics.{name}: {error}") from None
        if not math.isclose(first, again):
            raise StudyError(
                f"metrics.{name}: {reference} gave {first:g} and then {again:g} for the same values. It must keep "
                "nothing between calls, and seed any random numbers that it draws."
            )


def check_device(plan: Plan, classes: Mapping[str, Any] = {}) -> None:
    """Refuse `device: cuda` for a study with rules, if JAX could only run them on the CPU."""
    if plan.study.device != "cuda" or jax_has_cuda():
        return
    for cell in plan.cells:
        if method_of(cell.setting, classes).uses_jax:
            raise StudyError(
                f"device: it is cuda, and the arm {cell.arm} runs in JAX, but {NO_CUDA_BUILD} "
                "Or set device to auto or cpu."
            )


def _made_up(features: int, gamma: float, ends: Flags) -> PreparedProblem:
    """A short path, which terminates twice."""
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (_ROWS + 1, features)) / features
    data = Transitions(states[:-1], rng.normal(size=_ROWS), states[1:], np.arange(_ROWS) % 32 == 15)
    return PreparedProblem.worth_zero(data, gamma, np.array([0, _ROWS // 2, _ROWS]), ends)


def _tried(plan: Plan, cell: Cell, classes: Mapping[str, Any], ends: Flags = _SOME_ENDS, **changes: Any) -> Fit:
    """Run a cell's method along a made-up path."""
    setting = cell.setting.with_choice({key: each[len(each) // 2] for key, each in cell.setting.tuning.listed.items()})
    setting = setting.changed(sampling="markov", keep_values=True, **changes)
    features = plan.features.get(cell.source.task, USUAL_FEATURES) + plan.study.scales_inputs
    method, prepared = method_of(setting, classes), _made_up(features, setting.objective.gamma, ends)
    return next(method.run([setting], prepared, *method.place("numba", "cpu")))


def _needs_paths(plan: Plan, cells: list[Cell], classes: Mapping[str, Any]) -> bool:
    """Whether a method learns other values once every row is an end, as it is under independent draws.

    A sweep or a grid may switch its traces on, so its first and its last cell are both tried.
    """
    if not (method := method_of(cells[0].setting, classes)).is_users:
        return method.sampling == "markov"
    distinct = list({each.setting.algorithm.settings: each for each in cells}.values())
    for cell in dict.fromkeys([distinct[0], distinct[-1]]):
        small = {"step_size": min(0.01, cell.setting.algorithm.step_size)}
        apart, along = (_tried(plan, cell, classes, ends, **small) for ends in (np.ones(_ROWS, bool), _SOME_ENDS))
        if not np.array_equal(apart.values, along.values, equal_nan=True):
            return True
    return False


def _drawn_independently(plan: Plan, name: str) -> list[Cell]:
    cells = (cell for cell in plan.cells if cell.source.task not in plan.study.classic_tasks)
    return [cell for cell in cells if cell.arm == name and cell.setting.algorithm.sampling == "iid"]


def arms_to_give_paths(plan: Plan, classes: Mapping[str, Any]) -> list[str]:
    """The arms that keep traces, and would get independent draws though they did not ask for them.

    A method that fails here is left for `check_arm` or its own run to report.
    """
    found = []
    for name, arm in plan.study.own_arms.items():
        cells = [cell for cell in _drawn_independently(plan, name) if "sampling" not in dict(cell.swept)]
        with suppress(StudyError):
            found += [name] * bool(cells and not arm.sampling and _needs_paths(plan, cells, classes))
    return found


def idle_traces(plan: Plan, name: str, classes: Mapping[str, Any] = {}) -> list[str]:
    """A warning if an arm keeps traces, and the config asks for independent draws, which clear them at every step."""
    if (cells := _drawn_independently(plan, name)) and _needs_paths(plan, cells, classes):
        return [f"Warning, {name}: its traces do nothing under `sampling: iid`, where every row is an end."]
    return []


def _check_independent(plan: Plan, cell: Cell, classes: Mapping[str, Any]) -> None:
    """Make one run twice, with another seed's in between. The steps are small, so that it does not diverge."""
    seed, step_size = cell.setting.replicates.first_seed, min(0.01, cell.setting.algorithm.step_size)
    note_rehearsal(partial(_tried, plan, cell, classes, step_size=step_size))
    first, _, again = (
        _tried(plan, cell, classes, first_seed=each, step_size=step_size).outcome.measured["value_error"]
        for each in (seed, seed + 1, seed)
    )
    check_repeats(method_of(cell.setting, classes).description, first, again)


def check_arm(plan: Plan, name: str, classes: Mapping[str, Any] = {}) -> list[str]:
    """Let an arm learn from a few made-up rows, if its method or the network is a user's. Return any warnings."""
    cell, network = next(cell for cell in plan.cells if cell.arm == name), plan.study.network
    method, other_network = method_of(cell.setting, classes), network not in BUILT_IN_NETWORKS
    try:
        if method.is_users or other_network:
            _check_independent(plan, cell, classes)
        warnings = idle_traces(plan, name, classes)
    except StudyError as error:
        raise StudyError(f"arms.{name}: {error}") from None
    if other_network and method.has_network and method.place("numba", "cpu")[0] == CLASS_ENGINE:
        warnings.append(f"Warning, {name}: a class is given the paper's network, and not {network}.")
    return warnings
