"""The field's methods, each as a rule that you can copy. δ is the TD error, and ρ the importance ratio."""

import math
from typing import Any

import jax
import jax.numpy as jnp

from neural_td.core.jax_network import Value
from neural_td.rules.step import Row


def td_error_and_gradient(value: Value, params: Any, row: Row) -> tuple[Any, Any]:
    """δ, and the gradient of the value at the row's state."""
    here, gradient = jax.value_and_grad(value)(params, row.state)
    return row.reward + row.discount * value(params, row.next_state) - here, gradient


def add(tree: Any, size: Any, direction: Any) -> Any:
    """`tree` + `size` · `direction`, leaf by leaf."""
    return jax.tree.map(lambda old, step: old + size * step, tree, direction)


def scaled(size: Any, tree: Any) -> Any:
    return jax.tree.map(lambda leaf: size * leaf, tree)


def _checked(name: str, setting: Any, most: float = math.inf) -> Any:
    """Check a setting's range, unless it is traced: a study has then checked it already."""
    if isinstance(setting, int | float) and not 0 <= setting <= most:
        raise ValueError(f"{name} must lie between 0 and {most}, not {setting}")
    return setting


class TD:
    """TD(λ) with accumulating traces (Sutton 1988), and off-policy with per-decision ratios (Precup et al. 2000).

    With λ = 0 and a ball, it is the paper's method.

    Args:
        lam: The traces' decay λ, from 0 to 1.
    """

    def __init__(self, lam: float = 0) -> None:
        self.lam = _checked("lam", lam, 1)

    def init(self, params: Any) -> Any:
        keeps_no_trace = isinstance(self.lam, int | float) and self.lam == 0
        return None if keeps_no_trace else scaled(0, params)

    def update(self, value: Value, params: Any, trace: Any, row: Row) -> tuple[Any, Any]:
        td_error, gradient = td_error_and_gradient(value, params, row)
        if trace is None:
            return add(params, row.step_size * row.ratio * td_error, gradient), None
        trace = scaled(row.ratio, add(trace, 1, gradient))
        return add(params, row.step_size * td_error, trace), scaled(self.lam * row.discount * ~row.end, trace)


class EmphaticTD:
    """Emphatic TD(λ) (Sutton, Mahmood and White 2016), with the same interest in every state.

    Args:
        lam: The traces' decay λ, from 0 to 1.
    """

    def __init__(self, lam: float = 0) -> None:
        self.lam = _checked("lam", lam, 1)

    def init(self, params: Any) -> Any:
        return scaled(0, params), 0.0

    def update(self, value: Value, params: Any, memory: Any, row: Row) -> tuple[Any, Any]:
        td_error, gradient = td_error_and_gradient(value, params, row)
        follow_on, goes_on = memory[1] + 1, row.discount * ~row.end
        trace = scaled(row.ratio, add(memory[0], self.lam + (1 - self.lam) * follow_on, gradient))
        memory = scaled(self.lam * goes_on, trace), row.ratio * goes_on * follow_on
        return add(params, row.step_size * td_error, trace), memory


class TDRC:
    """TD with regularised corrections (Ghiassian et al. 2020).

    A second set of weights φ estimates the mean of δ at a state, as ĥ(s) = V(s, φ) - V(s, θ0). They start at θ0, and
    are pulled toward it. For a linear network that is the published method exactly.

    Args:
        eta: φ's step size ÷ that of the weights, η.
        beta: The strength of the pull, β. A step takes the share αηβ of φ - θ0 away, so where α is near 1, as for the
            paper's network, β must be far below 1.
    """

    def __init__(self, eta: float = 1.0, beta: float = 1.0) -> None:
        self.eta, self.beta = _checked("eta", eta), _checked("beta", beta)

    def init(self, params: Any) -> Any:
        return params, params  # φ and θ0

    def update(self, value: Value, params: Any, memory: Any, row: Row) -> tuple[Any, Any]:
        (second, start), (td_error, gradient) = memory, td_error_and_gradient(value, params, row)
        estimate, slope = jax.value_and_grad(value)(second, row.state)
        estimate -= value(start, row.state)
        direction = scaled(self._lead(td_error, estimate), gradient)
        direction = add(direction, -row.discount * estimate, jax.grad(value)(params, row.next_state))
        change = add(scaled(row.ratio * td_error - estimate, slope), -self.beta, add(second, -1, start))
        return add(params, row.step_size * row.ratio, direction), (add(second, self.eta * row.step_size, change), start)

    def _lead(self, td_error: Any, estimate: Any) -> Any:
        """The factor on the gradient at the row's state."""
        return td_error


class TDC(TDRC):
    """TD with gradient correction (Sutton et al. 2009), which is `TDRC` with no pull.

    Args:
        eta: The second weights' step size ÷ that of the first, η.
    """

    def __init__(self, eta: float = 1.0) -> None:
        super().__init__(eta, beta=0)


class GTD2(TDC):
    """GTD2 (Sutton et al. 2009), which is `TDC` with the estimate ĥ in place of δ in the weights' step.

    Args:
        eta: The second weights' step size ÷ that of the first, η.
    """

    def _lead(self, td_error: Any, estimate: Any) -> Any:
        return estimate


class ResidualGradient:
    """Gradient descent on δ²/2 (Baird 1995). Where transitions are random, its fixed point is not TD's."""

    def init(self, params: Any) -> None:
        return None

    def update(self, value: Value, params: Any, memory: None, row: Row) -> tuple[Any, None]:
        def td_error(params: Any) -> Any:
            return row.reward + row.discount * value(params, row.next_state) - value(params, row.state)

        error, gradient = jax.value_and_grad(td_error)(params)
        return add(params, -row.step_size * row.ratio * error, gradient), None


class CappedTD:
    """TD(0) with its step size capped at 1/‖∇V‖², as in Autostep (Mahmood et al. 2012).

    That step takes a linear model's value just to its target. The ratio ρ multiplies the capped step.
    """

    def init(self, params: Any) -> None:
        return None

    def update(self, value: Value, params: Any, memory: None, row: Row) -> tuple[Any, None]:
        td_error, gradient = td_error_and_gradient(value, params, row)
        cap = 1 / sum(jnp.vdot(leaf, leaf) for leaf in jax.tree.leaves(gradient))
        return add(params, jnp.minimum(row.step_size, cap) * row.ratio * td_error, gradient), None
