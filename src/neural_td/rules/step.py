"""One step of a rule: the row that it is given, the check of what it returns, and the projection that follows."""

import inspect
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from neural_td.core.jax_network import Value
from neural_td.core.projections import Ball, LayerBall, NeuronBall, Projection
from neural_td.errors import DataError


class Row(NamedTuple):
    """One transition, as a rule's `update` is given it.

    Attributes:
        state: The features of s.
        reward: The reward.
        discount: γ, or 0 after a termination.
        next_state: The features of s′.
        ratio: The importance ratio, which is 1 on-policy.
        end: True if the next row does not go on from this one, so that traces must be cleared.
        step_size: This step's α.
    """

    state: Any
    reward: Any
    discount: Any
    next_state: Any
    ratio: Any
    end: Any
    step_size: Any


def _form(tree: Any) -> Any:
    """A pytree with each array written as its type and shape, such as `float32[8, 3]`."""
    return jax.tree.map(lambda leaf: f"{jnp.result_type(leaf)}{list(jnp.shape(leaf))}", tree)


def _mistake(rule: Any, cause: str) -> DataError:
    code = getattr(inspect.unwrap(rule.update), "__code__", None)
    place = f"\n  {code.co_filename}, line {code.co_firstlineno}, in update" if code else ""
    return DataError(f"{type(rule).__name__}.update {cause}{place}")


def checked_update(rule: Any, value: Value, params: Any, memory: Any, row: Row) -> tuple[Any, Any]:
    """Call a rule's `update`, and check that the params and the memory keep their form, as a compiled loop needs."""
    found = rule.update(value, params, memory, row)
    if not (isinstance(found, tuple) and len(found) == 2):
        raise _mistake(rule, "must return two things: `return params, memory`.")
    remedies = {
        "params": "Change them leaf by leaf, with jax.tree.map.",
        "memory": "Let `init` return the same form, with zeros such as 0.0 or jnp.zeros_like.",
    }
    for (name, remedy), old, new in zip(remedies.items(), (params, memory), found, strict=True):
        if _form(old) != _form(new):
            before, after = (str(_form(each)).replace("'", "") for each in (old, new))
            raise _mistake(rule, f"changed the form of {name}, from {before:.120} to {after:.120}. {remedy}")
    return found


def length(tree: Any) -> Any:
    """The Euclidean norm of all of a pytree's entries."""
    return jnp.sqrt(sum(jnp.vdot(leaf, leaf) for leaf in jax.tree.leaves(tree)))


def difference(tree: Any, other: Any) -> Any:
    return jax.tree.map(jnp.subtract, tree, other)


def project(params: Any, start: Any, kind: type[Projection] | None, radius: Any) -> Any:
    """Project onto a ball around `start`. A layer is a leaf of `params`, and a neuron a row along its last axis."""
    if kind is None:
        return params
    whole = length(difference(params, start)) if kind is Ball else None

    def held(leaf: Any, first: Any) -> Any:
        offset = leaf - first
        rows: dict[str, Any] = {"axis": -1, "keepdims": True} if kind is NeuronBall and leaf.ndim else {}
        norm = whole if kind is Ball else jnp.sqrt(jnp.sum(offset**2, **rows))
        return first + offset * jnp.where(norm > radius, radius / norm, 1)

    return jax.tree.map(held, params, start)


def ball_count(params: Any, kind: type[Projection]) -> int:
    """The number of balls that `project` holds the params in."""
    leaves = jax.tree.leaves(params)
    rows = sum(leaf.size // leaf.shape[-1] if leaf.ndim else 1 for leaf in leaves)
    return {Ball: 1, LayerBall: len(leaves), NeuronBall: rows}[kind]
