"""The JAX engine: it runs a rule on a batch of learners, and measures them as the other engines do.

A rule's loop is compiled once for each shape of network and data. Seeds, step sizes, radii and the settings that are
floats are arguments of that loop, so tuning compiles nothing more.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from neural_td.core.arrays import Flags, Floats
from neural_td.core.jax_network import Value
from neural_td.core.projections import Projection
from neural_td.core.settings import Options
from neural_td.engines.gpu_slots import keep_jax_on_cpu, make_jax_share_memory
from neural_td.engines.interface import CHUNK, DIVERGED, Learner, Problem
from neural_td.engines.outcome import Measurements, Outcome
from neural_td.errors import DataError
from neural_td.rules.adam import WithAdam
from neural_td.rules.step import Row, ball_count, checked_update, difference, length, project

# Values are computed for this many states at a time, so that another number of states compiles nothing more.
_STATES_AT_ONCE = 256


@dataclass(frozen=True)
class RuleRecipe:
    """What the learners of a batch share, and their loop is compiled for: the rule's class, and its fixed settings."""

    make: Callable[..., Any]
    fixed: Options = field(default_factory=Options)
    adam: bool = False

    def rule(self, traced: dict[str, Any]) -> Any:
        rule = self.make(**self.fixed, **traced)
        return WithAdam(rule) if self.adam else rule


class RuleRun(NamedTuple):
    """One learner, with its network and the settings that are floats.

    `network()` gives `value` and the first params. It is a pytree, and is called inside the compiled code.
    """

    learner: Learner
    network: Partial
    traced: dict[str, float]


def _as_given(value: Value, params: Any) -> tuple[Value, Any]:
    return value, params


def papers_network(learner: Learner) -> Partial:
    return Partial(_as_given, *learner.network.to_jax())


@cache
def _maker(make: Callable[..., Any], *sizes: Any) -> Callable[[Any], tuple[Value, Any]]:
    """One function for each network and size, which checks what `make` returns."""

    def network(seed: Any) -> tuple[Value, Any]:
        made = make(jax.random.key(seed), *sizes)
        if not (isinstance(made, tuple) and len(made) == 2 and callable(made[0])):
            raise DataError(f"the network {make.__name__} must return two things: `return value, params`")
        value, params = made[0], jax.tree.map(lambda leaf: jnp.asarray(leaf, float), made[1])
        if shape := jax.eval_shape(value, params, jnp.zeros(sizes[0])).shape:
            raise DataError(f"the value of the network {make.__name__} must be one number, but has the shape {shape}")
        return value, params

    return network


def made_network(make: Callable[..., Any], seed: int, *sizes: Any) -> Partial:
    """The network that `make(key, features, …)` gives for a seed."""
    return Partial(_maker(make, *sizes), np.uint32(seed % 2**32))


def _for_each(function: Callable[..., Any], *batched: Any) -> Any:
    """Map a function over the learners of a batch. A single one is not vectorised, which is faster on a CPU."""
    if len(jax.tree.leaves(batched)[0]) > 1:
        return jax.vmap(function)(*batched)
    return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], function(*jax.tree.map(lambda leaf: leaf[0], batched)))


@partial(jax.jit, static_argnums=0)
def _begin(recipe: RuleRecipe, networks: Any, traced: Any) -> Any:
    """Each learner's first params, and its state: the params and the rule's memory."""

    def one(network: Any, traced: Any) -> Any:
        start = network()[1]
        return start, (start, recipe.rule(traced).init(start))

    return jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), _for_each(one, networks, traced))


@partial(jax.jit, static_argnums=(0, 1))
def _advance(recipe: RuleRecipe, kind: Any, data: Row, count: Any, *batched: Any) -> Any:
    """Take `count` steps for each learner. Return its new state, and the sum of those steps' δ²."""

    def one(network: Any, traced: Any, radius: Any, start: Any, state: Any, rows: Any, step_sizes: Any) -> Any:
        rule, value = recipe.rule(traced), network()[0]

        def step(index: Any, carry: Any) -> Any:
            (params, memory), squares = carry
            row = jax.tree.map(lambda column: column[rows[index]], data)._replace(step_size=step_sizes[index])
            td_error = row.reward + row.discount * value(params, row.next_state) - value(params, row.state)
            params, memory = checked_update(rule, value, params, memory, row)
            return (project(params, start, kind, radius), memory), squares + td_error**2

        return jax.lax.fori_loop(0, count, step, (state, jnp.zeros_like(radius)))

    return _for_each(one, *batched)


@jax.jit
def _diagnostics(*batched: Any) -> Any:
    """Each learner's distance from θ0, and the change of its gradient at its latest state."""

    def one(network: Any, start: Any, params: Any, latest: Any) -> Any:
        gradient = jax.grad(network()[0])
        return length(difference(params, start)), length(difference(gradient(params, latest), gradient(start, latest)))

    return _for_each(one, *batched)


@jax.jit
def _some_values(states: Any, networks: Any, params: Any) -> Any:
    return _for_each(lambda network, own: jax.vmap(network()[0], (None, 0))(own, states), networks, params)


def _in_blocks(states: Floats) -> list[Any]:
    padded = np.pad(states, ((0, -len(states) % _STATES_AT_ONCE), (0, 0)), "edge" if len(states) else "constant")
    return [jnp.asarray(padded[at : at + _STATES_AT_ONCE]) for at in range(0, len(padded), _STATES_AT_ONCE)]


class _RuleBatch:
    """Some learners that take their steps together."""

    def __init__(self, recipe: RuleRecipe, runs: Sequence[RuleRun], problem: Problem, ends: Flags) -> None:
        self._recipe, self._problem, self._learners = recipe, problem, [each.learner for each in runs]
        balls: list[Projection | None] = [each.projection for each in self._learners]
        self.kind = type(balls[0]) if balls[0] else None
        own = [
            (run.network, run.traced, float(ball.radius if ball else 0)) for run, ball in zip(runs, balls, strict=True)
        ]
        self._networks, self._traced, self._radii = jax.tree.map(lambda *each: jnp.asarray(np.stack(each)), *own)
        data = problem.data
        columns = (data.states, data.rewards, problem.discounts, data.next_states, data.ratios, ends)
        self._data = Row._make([*map(jnp.asarray, columns), None])
        self.start, self._state = _begin(recipe, self._networks, self._traced)
        self.squared_td_errors, self._latest = np.zeros(len(runs)), np.zeros(len(runs), int)

    def advance(self, steps: Any) -> None:
        rows, step_sizes = np.zeros((len(self._learners), CHUNK), np.int32), np.zeros((len(self._learners), CHUNK))
        for index, learner in enumerate(self._learners):
            rows[index, : len(steps)] = self._problem.rows(learner, steps)
            step_sizes[index, : len(steps)] = learner.step_sizes(steps)
        own = self._networks, self._traced, self._radii, self.start, self._state, rows, step_sizes
        self._state, squares = _advance(self._recipe, self.kind, self._data, len(steps), *own)
        self.squared_td_errors, self._latest = self.squared_td_errors + np.asarray(squares), rows[:, len(steps) - 1]

    def diagnostics(self) -> Floats:
        latest = self._problem.data.states[self._latest]
        return np.array(_diagnostics(self._networks, self.start, self._state[0], latest), np.float64)

    def values(self, blocks: list[Any], count: int) -> Floats:
        """The values of `count` states that lie in these blocks, indexed [learner, state]."""
        parts = [_some_values(block, self._networks, self._state[0]) for block in blocks]
        return np.concatenate([np.zeros((len(self._learners), 0)), *parts], axis=1)[:, :count]

    def offsets(self, index: int) -> list[Floats]:
        pairs = zip(jax.tree.leaves(self._state[0]), jax.tree.leaves(self.start), strict=True)
        return [np.asarray(now, np.float64)[index] - np.asarray(first)[index] for now, first in pairs]


def _measured(batch: _RuleBatch, learners: list[Learner], problem: Problem) -> tuple[list[Measurements], Flags]:
    """Run a batch to its last checkpoint. Return each learner's measurements, and whether it has not diverged."""
    measurements, alive = [Measurements(each, problem) for each in learners], np.ones(len(learners), bool)
    tested = problem.data.states[:0] if problem.held_out is None else problem.held_out.states
    blocks = _in_blocks(tested)
    for steps, reached in problem.chunks(at_checkpoints=True):
        if len(steps):
            batch.advance(steps)
        alive &= batch.squared_td_errors <= DIVERGED**2
        for index in range(reached.start, reached.stop):
            (distances, changes), values = batch.diagnostics(), batch.values(blocks, len(tested))
            alive &= (distances <= DIVERGED) & (np.abs(values) <= DIVERGED).all(axis=1)
            for number in np.flatnonzero(alive):
                own, done = measurements[number], problem.checkpoints[index]
                own.distance[index], own.gradient_difference[index] = distances[number], changes[number]
                own.running_td_error[index] = batch.squared_td_errors[number] / done if done else np.nan
                if len(tested):
                    own.record_values(index, values[number])
        if not alive.any():
            break
    return measurements, alive


def start_jax(device: str) -> None:
    """Start JAX. It starts all of its backends together, and a GPU's that fails must not stop a run on the CPU."""
    make_jax_share_memory()
    try:
        jax.devices()
    except RuntimeError:
        if device != "cpu":
            raise
        keep_jax_on_cpu()


def run(
    recipe: RuleRecipe, runs: Sequence[RuleRun], problem: Problem, ends: Flags, kept: Floats, device: str
) -> Iterator[tuple[Outcome, Floats]]:
    """Run some learners as one batch. Yield each one's outcome, and its last values of the states `kept`.

    The learners share the shape of their network and the kind of their ball. `ends` flags the rows after which the
    next sample does not go on.
    """
    backend, _, number = device.partition(":")
    learners = [each.learner for each in runs]
    with jax.default_device(jax.devices(backend)[int(number or 0)]), jax.default_matmul_precision("highest"):
        batch = _RuleBatch(recipe, runs, problem, ends)
        measurements, alive = _measured(batch, learners, problem)
        values = np.where(alive[:, None], batch.values(_in_blocks(kept), len(kept)), np.nan)
    balls = ball_count(jax.tree.map(lambda leaf: np.asarray(leaf)[0], batch.start), batch.kind) if batch.kind else 1
    for index, (learner, own) in enumerate(zip(learners, measurements, strict=True)):
        own.radius = learner.ball.radius * balls**0.5
        yield own.outcome(batch.offsets(index)), values[index]


def forget() -> None:
    """Drop what has been compiled, since in a notebook a rule's helper may have been redefined."""
    functions: list[Any] = [_begin, _advance, _diagnostics, _some_values]
    for compiled in functions:
        compiled.clear_cache()
