"""Convert hyperparameters, as a config or the RL Baselines3 Zoo writes them, to an SB3 algorithm's arguments."""

import ast
import inspect
from typing import Any

import torch
from stable_baselines3.common.utils import LinearSchedule

from neural_td.errors import StudyError


def _literal(node: ast.expr) -> Any:
    """Evaluate an expression of literals, `dict(…)` and names such as `nn.ReLU`. Unlike the Zoo, this runs no code."""
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[]):
            return {each.arg: _literal(each.value) for each in node.keywords}
        case ast.Dict():
            return {
                ast.literal_eval(key or node): _literal(each) for key, each in zip(node.keys, node.values, strict=True)
            }
        case ast.List():
            return [_literal(each) for each in node.elts]
        case ast.Attribute(value=ast.Name(id="nn") | ast.Attribute(attr="nn")):
            return getattr(torch.nn, node.attr)
    return ast.literal_eval(node)


def _policy_kwargs(given: Any) -> Any:
    """Parse `policy_kwargs` from text or a mapping, and look up its activation by name."""
    found = _literal(ast.parse(given.strip(), mode="eval").body) if isinstance(given, str) else dict(given or {})
    if isinstance(found.get("activation_fn"), str):
        found["activation_fn"] = getattr(torch.nn, found["activation_fn"].rpartition(".")[2])
    return found


def _argument(key: str, value: Any, parameter: inspect.Parameter) -> Any:
    """Convert one value to the type that SB3 declares for it. `lin_0.1` is a linear schedule from 0.1 to 0."""
    kinds = str(parameter.annotation)
    if key == "policy_kwargs":
        return _policy_kwargs(value)
    if isinstance(value, list) and "tuple" in kinds:
        return tuple(value)
    if isinstance(value, str) and value.startswith("lin_") and "Callable" in kinds:
        return LinearSchedule(float(value.removeprefix("lin_")), 0.0, 1.0)
    if isinstance(value, str) and "str" not in kinds:
        value = {"true": True, "false": False}[value.lower()] if "bool" in kinds else float(value)
    if isinstance(value, float) and "int" in kinds and "float" not in kinds:
        if not value.is_integer():
            raise ValueError(value)
        return int(value)
    return value


def algorithm_kwargs(name: str, algorithm: Any, given: dict[str, Any], linear_decay: list[str]) -> dict[str, Any]:
    """The keyword arguments for `algorithm`, in which those named in `linear_decay` decay linearly to 0.

    `name` is the task's, for error messages.
    """
    parameters, found = inspect.signature(algorithm.__init__).parameters, {}
    for key, value in given.items():
        place = f"tasks.{name}.policy.hyperparameters.{key}"
        if key not in parameters or key in ("self", "policy", "env", "seed", "device"):
            raise StudyError(f"{place}: {algorithm.__name__} takes no such setting here")
        try:
            found[key] = _argument(key, value, parameters[key])
        except (ValueError, KeyError, SyntaxError, AttributeError, TypeError):
            raise StudyError(f"{place}: {algorithm.__name__} cannot take {value!r:.80} there") from None
        if key in linear_decay and not callable(found[key]):
            found[key] = LinearSchedule(found[key], 0.0, 1.0)
    return found
