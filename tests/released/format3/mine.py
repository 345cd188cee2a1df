"""A user's rule, problem and metric, as release be5986c documented them."""

import jax
import jax.numpy as jnp
import numpy as np

import neural_td as ntd


class Clipped:
    """TD(0) with its TD error clipped."""

    def __init__(self, limit=1.0):
        self.limit = limit

    def init(self, params):
        return None

    def update(self, value, params, memory, row):
        here, gradient = jax.value_and_grad(value)(params, row.state)
        td_error = row.reward + row.discount * value(params, row.next_state) - here
        step = row.step_size * row.ratio * jnp.clip(td_error, -self.limit, self.limit)
        return jax.tree.map(lambda weight, slope: weight + step * slope, params, gradient), memory


class Independent:
    """Each state is drawn anew, and pays its own position."""

    def sample(self, rng, count):
        states = rng.normal(size=(count + 1, 1))
        return ntd.Transitions(states[:-1], states[:-1, 0], states[1:])

    def true_values(self, states, gamma):
        return states[:, 0]


def worst(values, true_values, weights):
    return np.abs(values - true_values).max()
