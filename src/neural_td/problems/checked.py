"""Make a problem from its name and settings, and check all that it returns."""

import inspect
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from neural_td.chains import Chain
from neural_td.core.arrays import Floats, Indices, finite
from neural_td.core.transitions import Transitions, rows_of
from neural_td.errors import StudyError, one_line
from neural_td.files import PACKAGE
from neural_td.problems import SHIPPED
from neural_td.problems.finite import FiniteProblem
from neural_td.user_code import found, global_generators, raised_in, was_given
from neural_td.watching import note_named_files, note_rehearsal

_TRIAL_ROWS, _TRIAL_FEATURES = 20_000, 50
# Right values leave a mean TD error within a few standard errors of 0.
_STANDARD_ERRORS = 5
# Values that were found numerically may be off by this share of their spread.
_APPROXIMATION = 1e-3


class CheckedProblem:
    """A shipped problem, or a user's `module:name`: a problem's class, a `Chain`, or a function that gives one."""

    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        note_named_files(settings)
        made = found(SHIPPED.get(name, name))
        self._name = name = name.partition(":")[2] if was_given(name) else name
        if callable(made) and (inspect.isclass(made) or not hasattr(made, "sample")):
            try:
                inspect.signature(made).bind(**settings)
            except TypeError as error:
                known = ", ".join(inspect.signature(made).parameters) or "none"
                raise StudyError(f"the settings do not fit {name}: {error}. It takes {known}") from None
            made = self._call(name, 0, made, **settings)
        elif settings:
            raise StudyError(f"{name} takes no settings, since it is no class or function")
        self._problem: Any = FiniteProblem.of_chain(made) if isinstance(made, Chain) else made
        self.finite = self._problem if isinstance(self._problem, FiniteProblem) else None
        for method in ("sample", "true_values") * (not self.finite):
            if not callable(getattr(made, method, None)):
                raise StudyError(f"{name} has no method {method}. A problem needs sample and true_values")

    def _call(self, what: str, seed: Any, function: Callable[..., Any], /, *given: Any, **keywords: Any) -> Any:
        """Call a problem's code with seeded global generators. If one of our own checks fails, a line says it all."""
        try:
            with global_generators(seed), np.errstate(all="ignore"):
                return function(*given, **keywords)
        except Exception as error:
            if traceback.extract_tb(error.__traceback__)[-1].filename.startswith(str(PACKAGE)):
                cause = error if isinstance(error, ValueError) else one_line(error, 300)
                raise StudyError(f"{what}: {cause}") from None
            raise raised_in(what, error) from None

    def path(self, seed: Any, count: int) -> tuple[Transitions, Indices | None]:
        """Sample `count` rows. A finite problem also gives the number of each row's state."""
        rng, what = np.random.default_rng(seed), f"{self._name}.sample"
        if self.finite:
            return self.finite.path(rng, count)
        given = self._call(what, seed, self._problem.sample, rng, count)
        if not isinstance(given, Transitions):
            raise StudyError(f"{what} must return neural_td.Transitions, but gave {type(given).__name__}")
        if len(given) < count:
            raise StudyError(f"{what} was asked for {count:,} rows, but gave {len(given):,}")
        return self._call(what, 0, lambda: Transitions(**rows_of(given, slice(count)))), None

    def true_values(self, states: Floats, gamma: float) -> Floats:
        what = f"{self._name}.true_values"
        given = self._call(what, 0, self._problem.true_values, states.copy(), gamma)
        shape = self._call(what, 0, np.shape, given)
        if shape not in ((len(states),), (len(states), 1)):
            raise StudyError(f"{what} must give a number for each of {len(states):,} states, but gave shape {shape}")
        return self._call(f"{what} at γ = {gamma:g}", 0, finite, "values", np.ravel(given), 1)

    def next_values(self, rows: Transitions, gamma: float) -> Floats:
        """The true value of each next state, which is 0 after a termination and is then not asked for."""
        values = np.zeros(len(rows))
        if not rows.terminated.all():
            values[~rows.terminated] = self.true_values(rows.next_states[~rows.terminated], gamma)
        return values

    def initial_weights(self, features: int) -> Floats | None:
        """Where a linear network starts, if the problem says so."""
        if (given := getattr(self._problem, "initial_weights", None)) is None:
            return None
        if len(weights := self._call(self._name, 0, finite, "initial_weights", given, 1)) != features:
            raise StudyError(f"{self._name}.initial_weights has {len(weights)} entries, for {features} features")
        return weights


def rehearsed_problem(name: str, settings: dict[str, Any]) -> CheckedProblem:
    """Make a problem, and tell the watch on input files how to run it briefly."""
    note_rehearsal(partial(features_of, name, settings))
    return CheckedProblem(name, settings)


def features_of(name: str, settings: dict[str, Any]) -> int:
    """Make a problem, and count the features of its states."""
    return CheckedProblem(name, settings).path(0, 50)[0].states.shape[1]


def try_problem(name: str, settings: dict[str, Any], rows: int, gammas: list[float]) -> None:
    """Raise the errors that a problem's job would, and refuse true values that do not fit its samples."""
    problem = rehearsed_problem(name, settings)
    path = problem.path(0, min(rows, _TRIAL_ROWS))[0]
    problem.initial_weights(path.states.shape[1])
    if not path.ratios.any():
        raise StudyError("its sample has only ratios of 0, so nothing is known of the target policy")
    for gamma in [] if problem.finite else gammas:
        values = problem.true_values(path.states, gamma)
        errors = path.ratios * (path.rewards + gamma * problem.next_values(path, gamma) - values)
        # The TD errors of true values are uncorrelated with every function of the state. These are a few.
        functions = np.c_[values, path.states[:, :_TRIAL_FEATURES]]
        functions = np.c_[np.ones(len(path)), functions - functions.mean(axis=0)]
        allowance = (1e-6 * np.abs(values) + _APPROXIMATION * (1 - gamma) * values.std()) @ np.abs(functions)
        if (np.abs(errors @ functions) > _STANDARD_ERRORS * np.sqrt(errors**2 @ functions**2) + allowance).any():
            raise StudyError(
                f"true_values does not fit sample: at γ = {gamma:g}, its TD errors do not average to 0. Every method "
                "would be scored against wrong values. Check the formula, and that off-policy rows carry their ratios"
            )
