"""Run a rule over some transitions, in order."""

import hashlib
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from neural_td.core.jax_network import Value
from neural_td.core.projections import PROJECTIONS, Projection
from neural_td.core.transitions import Transitions
from neural_td.engines.training import given_step_sizes
from neural_td.errors import DataError
from neural_td.rules.mistakes import explained
from neural_td.rules.step import Row, checked_update, project

# Compiled loops, by the digest of their program. JAX's own cache would not see that a rule's helper had been redefined.
_COMPILED: dict[bytes, Any] = {}
_MOST_COMPILED = 32


def _scan(rule: Any, value: Value, kind: Any, radius: Any, start: Any, rows: Row) -> Any:
    def step(carry: tuple[Any, Any], row: Row) -> tuple[Any, None]:
        params, memory = checked_update(rule, value, *carry, row)
        return (project(params, start, kind, radius), memory), None

    return jax.lax.scan(step, (start, rule.init(start)), rows)[0][0]


def _compiled(function: Any, *arguments: Any) -> Any:
    """Trace a function, and compile it unless the same program has been compiled lately."""
    lowered = jax.jit(function).lower(*arguments)
    key = hashlib.sha256(f"{lowered.as_text()}{lowered.in_tree}{lowered.out_tree}".encode()).digest()
    if key not in _COMPILED and len(_COMPILED) == _MOST_COMPILED:
        del _COMPILED[next(iter(_COMPILED))]
    _COMPILED[key] = _COMPILED.get(key) or lowered.compile()
    return _COMPILED[key]


def run(
    rule: Any,
    value: Value,
    params: Any,
    data: Transitions,
    gamma: float,
    step_size: ArrayLike,
    projection: Projection | None = None,
) -> Any:
    """Take one step of a rule on each row, in order, in a compiled loop.

    A row ends its path at a termination, at a time limit, and where the next row starts from another state.

    Args:
        rule: An object with `init` and `update`, such as `rules.TDRC()`.
        value: The network: `value(params, state)` is a number. `Network.to_jax` gives one.
        params: The first weights, as any pytree of arrays.
        data: The transitions.
        gamma: The discount γ.
        step_size: The step size α: one number, or one for each row.
        projection: A `Ball`, `LayerBall` or `NeuronBall` centred on `params`, or None for no projection.

    Returns:
        The last weights. After a run that diverged they are huge, or not numbers.

    Raises:
        ValueError: If an argument is invalid, or the rule changes the form of its params or its memory.
    """
    if isinstance(rule, type):
        raise ValueError(f"rule must be an instance: write {rule.__name__}()")
    if not 0 <= gamma <= 1:
        raise ValueError(f"gamma must lie in [0, 1], not {gamma}")
    if projection is not None and type(projection) not in PROJECTIONS.values():
        raise TypeError(f"projection must be Ball, LayerBall, NeuronBall or None, not {projection!r}")
    step_sizes = given_step_sizes(step_size, len(data), f"data has {len(data)} rows")(np.arange(len(data)))
    jumps = np.append((data.next_states[:-1] != data.states[1:]).any(axis=1), True)
    ends = getattr(data, "ends", False) | data.terminated | data.truncated | jumps
    params = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf, float)), params)
    floats = partial(jnp.asarray, dtype=jnp.result_type(*jax.tree.leaves(params)))
    columns = map(floats, (data.states, data.rewards, gamma * ~data.terminated, data.next_states, data.ratios))
    rows = Row._make([*columns, ends, floats(step_sizes)])
    kind, radius = (type(projection), float(projection.radius)) if projection else (None, 0.0)
    try:
        return _compiled(partial(_scan, rule, value, kind), radius, params, rows)(radius, params, rows)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise DataError(explained(type(rule).__name__, error)) from None
