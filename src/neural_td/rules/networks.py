"""The networks that rules run on, other than the paper's. A user's is a function of the same form as `mlp`."""

from typing import Any

import jax
import jax.numpy as jnp

from neural_td.core.jax_network import ACTIVATIONS, Value


def mlp(key: Any, features: int, width: int, depth: int, activation: str = "elu") -> tuple[Value, Any]:
    """An ordinary multilayer perceptron. Each hidden layer has a bias and LayerNorm, and every weight is trained.

    Weights start from N(0, 1/inputs), and the output's a tenth as large.
    """
    keys, sizes = jax.random.split(key, depth + 1), [features, *[width] * depth]
    layers = [
        {"weight": jax.random.normal(own, (width, inputs)) * inputs**-0.5}
        | {"bias": jnp.zeros(width), "gain": jnp.ones(width), "shift": jnp.zeros(width)}
        for own, inputs in zip(keys[:-1], sizes[:-1], strict=True)
    ]
    output = {"weight": 0.1 * jax.random.normal(keys[-1], (width,)) * width**-0.5, "bias": jnp.zeros(())}

    def value(params: Any, state: Any) -> Any:
        for layer in params["layers"]:
            normalised = jax.nn.standardize(layer["weight"] @ state + layer["bias"])
            state = ACTIVATIONS[activation](layer["gain"] * normalised + layer["shift"])
        return params["output"]["weight"] @ state + params["output"]["bias"]

    return value, {"layers": layers, "output": output}


def spiral(key: Any, features: int, *unused: Any) -> tuple[Value, Any]:
    """The one-weight network of Tsitsiklis and Van Roy (1997), for the problem `spiral`.

    As θ rises, the three states' values turn about the true ones, which are 0, and grow as exp(θ/20). TD's expected
    step pulls them round faster than it pulls them in, so it raises θ for ever.
    """
    if features != 3:
        raise ValueError(f"the spiral takes the 3 features of the problem `spiral`, but the states have {features}")

    def value(angle: Any, state: Any) -> Any:
        phases = 3**0.5 / 2 * angle - 2 * jnp.pi / 3 * jnp.arange(3)
        return jnp.exp(angle / 20) * jnp.cos(phases) @ state

    return value, jnp.zeros(())
