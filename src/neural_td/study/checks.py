"""Try a user's tasks and methods before any job starts, so that a mistake costs seconds."""

import numpy as np

from neural_td.core.transitions import Transitions
from neural_td.errors import StudyError
from neural_td.methods import method_of
from neural_td.methods.interface import PreparedProblem
from neural_td.study.plan import Plan


def check_task(plan: Plan, name: str) -> list[str]:
    """Try a task. Return the lines to show the user, or raise an error that names the task."""
    try:
        notes, warnings = plan.tasks[name].try_out(plan.policy(name), plan.gammas(name))
    except StudyError as error:
        raise StudyError(str(error) if str(error).startswith("tasks.") else f"tasks.{name}: {error}") from None
    return [*(f"{name}: {each}" for each in notes), *(f"Warning, {name}: {each}" for each in warnings)]


def check_arm(plan: Plan, name: str) -> None:
    """Let an arm's method learn from a few made-up rows, if it is a user's."""
    setting, rng = next(cell.setting for cell in plan.cells if cell.arm == name), np.random.default_rng(0)
    if not (method := method_of(setting)).is_users:
        return
    features, gamma = next(iter(plan.tasks.values())).features + plan.study.scales_inputs, setting.objective.gamma
    states, rows = rng.uniform(-1, 1, (9, features)) / features, np.arange(8)
    data = Transitions(states[:-1], rng.normal(size=8), states[1:], rows == 3)
    prepared = PreparedProblem.worth_zero(data, gamma, np.array([0, 4, 8]), rows % 4 == 3)
    try:
        list(method.run([setting], prepared, *method.place("numba", "cpu")))
    except StudyError as error:
        raise StudyError(f"arms.{name}: {error}") from None
