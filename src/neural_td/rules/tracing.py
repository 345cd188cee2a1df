"""What tracing a rule shows of it, without running it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from neural_td.core.arrays import Floats
from neural_td.errors import DataError
from neural_td.rules.engine import RuleRecipe, RuleRun
from neural_td.rules.step import Row, checked_update


def _traced(function: Callable[..., Any], *arguments: Any) -> Any:
    """Trace a function afresh, which JAX would not do for one that it has seen."""
    return jax.make_jaxpr(lambda *given: function(*given))(*arguments)


def _update_of(recipe: RuleRecipe, run: RuleRun, state: Floats) -> Callable[[Any], Any]:
    """One step as a function of the importance ratio. Every call uses the same instance of the rule."""
    rule = recipe.rule(run.traced)

    def update(ratio: Any) -> Any:
        (value, params), one, features = run.network(), jnp.ones(()), jnp.asarray(state)
        return checked_update(
            rule, value, params, rule.init(params), Row(features, one, one, features, ratio, one < 0, one)
        )

    return update


def reads_ratios(recipe: RuleRecipe, run: RuleRun, state: Floats) -> bool:
    """Whether a rule does anything with a row's importance ratio."""
    program = _traced(_update_of(recipe, run, state), 1.0).jaxpr
    return any(each is program.invars[0] for equation in program.eqns for each in equation.invars)


def _repeats(function: Callable[..., Any], *arguments: Any) -> bool:
    """Whether two traces of a function give the same program, with the same constants."""
    one, other = _traced(function, *arguments), _traced(function, *arguments)
    return str(one) == str(other) and all(map(np.array_equal, one.consts, other.consts))


def check_pure(recipe: RuleRecipe, run: RuleRun, state: Floats) -> None:
    """Refuse a network or a rule that does something else when it is called again, since JAX calls it only once."""
    if not _repeats(lambda network: network()[1], run.network):
        raise DataError(
            "the network draws random numbers that are not its seed's. Draw them from `key`, with jax.random"
        )
    if not _repeats(_update_of(recipe, run, state), 1.0):
        raise DataError(
            "the rule does something else when it is called again, but it is compiled from one call. Keep a counter in "
            "its memory and not on `self`, and draw random numbers from a jax.random key that you keep there"
        )
