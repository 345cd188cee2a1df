"""The config's `sweep` section: lists of values, every combination of which is run."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from neural_td.config.arms import Arm, check_setting
from neural_td.config.fields import (
    Activation,
    Depth,
    Discount,
    KeyProblem,
    Positive,
    Sampling,
    Scaling,
    Schedule,
    Steps,
    Width,
    nearest,
)

KINDS: dict[str, Any] = {
    "gamma": Discount,
    "step_size": Positive,
    "step_schedule": Schedule,
    "steps": Steps,
    "sampling": Sampling,
    "width": Width,
    "depth": Depth,
    "activation": Activation,
    "scaling": Scaling,
    "radius": Positive,
    "reference_width": Width,
    "reward_scale": Positive,
    "center_values": bool,
}
MOST_POINTS = 1000


def _checked(key: str, value: Any, arms: dict[str, Arm]) -> Any:
    """Validate one value of a swept key, and return it in the key's type."""
    if key in KINDS:
        try:
            return TypeAdapter(KINDS[key]).validate_python(value)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"{cause} (found {value!r:.60})") from None
    arm, _, setting = key.rpartition(".")
    if not (arm in arms and arms[arm].method):
        settings = [f"{name}.{each}" for name in arms for each in arms[name].settings]
        raise ValueError(f"unknown key; {nearest(key, [*KINDS, *settings])}")
    if not isinstance(value, int | float | str):
        raise ValueError("each value must be a number, a boolean or text")
    check_setting(arms[arm].method, setting, value)
    return value


def checked_sweep(given: dict[str, Any], arms: dict[str, Arm]) -> dict[str, list[Any]]:
    """Validate a sweep, and return each key's values, with numbers sorted.

    A key is a TD setting, or `arm.setting` for a setting of that arm's method.
    """
    sweep, points = {}, 1
    for key, listed in given.items():
        try:
            values = [_checked(key, each, arms) for each in (listed if isinstance(listed, list) else [listed])]
            if not values or len(set(values)) < len(values) or len({isinstance(each, str) for each in values}) > 1:
                raise ValueError("needs a list of distinct values of one kind")
        except ValueError as error:
            raise KeyProblem(key, str(error)) from None
        sweep[key], points = values if isinstance(values[0], str) else sorted(values), points * len(values)
    if points > MOST_POINTS:
        raise ValueError(f"its product has {points:,} points, past the limit of {MOST_POINTS:,}")
    return sweep
