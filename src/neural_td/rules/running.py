"""Run a rule over some transitions, in order."""

from dataclasses import dataclass, field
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
from neural_td.rules.step import Row, checked_update, project


@dataclass(frozen=True)
class _Compiled:
    """A rule as a key of JAX's cache. Rules of one class whose attributes are equal numbers share one loop."""

    key: Any
    rule: Any = field(compare=False)

    @classmethod
    def of(cls, rule: Any) -> "_Compiled":
        settings = getattr(rule, "__dict__", {"unknown": None})
        plain = all(isinstance(each, int | float | str) for each in settings.values())
        return cls((type(rule), repr(settings)) if plain else object(), rule)


@partial(jax.jit, static_argnums=(0, 1))
def _scan(compiled: _Compiled, kind: Any, radius: Any, value: Value, start: Any, rows: Row) -> Any:
    def step(carry: tuple[Any, Any], row: Row) -> tuple[Any, None]:
        params, memory = checked_update(compiled.rule, value, *carry, row)
        return (project(params, start, kind, radius), memory), None

    return jax.lax.scan(step, (start, compiled.rule.init(start)), rows)[0][0]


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
    traceable = value if isinstance(value, jax.tree_util.Partial) else jax.tree_util.Partial(value)
    kind, radius = (type(projection), float(projection.radius)) if projection else (None, 0.0)
    return _scan(_Compiled.of(rule), kind, radius, traceable, params, rows)
