"""The methods, by the names that a config gives them. `interface.py` says what a method is."""

import math
from collections.abc import Mapping
from typing import Any

from neural_td.core.settings import Setting
from neural_td.methods.classes import ClassMethod
from neural_td.methods.interface import Method, Parameter
from neural_td.methods.td import InfiniteTd, L2Td, LinearisedTd, NStepTd, Td

# An arm that names no method has this one.
DEFAULT_METHOD = "td"
SHIPPED: dict[str, Method] = {
    DEFAULT_METHOD: Td(),
    "n_step": NStepTd(),
    "l2": L2Td(),
    "average": ClassMethod(
        "neural_td.methods.average:Average",
        "an average of TD(0)’s iterates",
        {"every": Parameter(200)},
        seconds_per_step=1e-5,
    ),
    "adam": ClassMethod(
        "neural_td.methods.adam:Adam",
        "minibatch Adam with LayerNorm and a target network",
        {"batch": Parameter(16), "target_every": Parameter(4)},
        step_size=1e-3,
        seconds_per_step=5e-5,
    ),
    "lstd": ClassMethod(
        "neural_td.methods.lstd:Lstd",
        "least-squares TD on random features; its step size is 1 ÷ its ridge",
        {"features": Parameter(512), "bandwidth": Parameter(0.25)},
        step_size=1.0,
        seconds_per_step=1e-5,
    ),
    "gradient_lstd": ClassMethod(
        "neural_td.methods.gradient_lstd:GradientLstd",
        "least-squares TD on the network’s first gradients; its step size is 1 ÷ its ridge",
        {"features": Parameter(512)},
        step_size=1.0,
        seconds_per_step=3e-5,
    ),
}


def method_named(name: str | None, classes: Mapping[str, Any] = {}) -> Method:
    """A shipped method, or a user's `module:Class`. `classes` holds those that were given as Python objects."""
    if (name := name or DEFAULT_METHOD) in SHIPPED:
        return SHIPPED[name]
    return ClassMethod(name, name, is_users=True, make=classes.get(name))


def method_of(setting: Setting, classes: Mapping[str, Any] = {}) -> Method:
    """The method that runs a setting. The paper's has variants for the linearised and the infinite network."""
    if setting.network.width == math.inf:
        return InfiniteTd()
    method = LinearisedTd() if setting.network.linearised else method_named(setting.algorithm.method, classes)
    return method.for_linear_network() if setting.network.is_linear else method
