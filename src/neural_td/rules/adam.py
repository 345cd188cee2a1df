"""Any rule, with Adam in place of its plain step."""

from typing import Any

import jax
import jax.numpy as jnp

from neural_td.core.extras import NEEDS_JAX
from neural_td.core.jax_network import Value
from neural_td.rules.step import Row, checked_update


def _adam() -> Any:
    """Optax's Adam, less its step size. It is imported late, since the other rules run without optax."""
    try:
        import optax
    except ModuleNotFoundError:
        raise ModuleNotFoundError(NEEDS_JAX) from None
    return optax.scale_by_adam()


class WithAdam:
    """A rule whose weights move by Adam (Kingma and Ba 2015), with optax's defaults.

    Adam is given the change that the rule would make at a step size of 1. The rule's own memory, such as the second
    weights of `TDRC`, still takes plain steps of the row's step size.

    Args:
        rule: The rule, such as `rules.TDRC()`.
    """

    def __init__(self, rule: Any) -> None:
        self.rule = rule

    def init(self, params: Any) -> Any:
        return self.rule.init(params), _adam().init(params)

    def update(self, value: Value, params: Any, memory: Any, row: Row) -> tuple[Any, Any]:
        # JAX computes once what the two calls share, and leaves out what neither needs.
        moved = checked_update(self.rule, value, params, memory[0], row._replace(step_size=jnp.ones_like(row.reward)))[
            0
        ]
        own = checked_update(self.rule, value, params, memory[0], row)[1]
        direction, moments = _adam().update(jax.tree.map(jnp.subtract, moved, params), memory[1])
        return jax.tree.map(lambda old, step: old + row.step_size * step, params, direction), (own, moments)
