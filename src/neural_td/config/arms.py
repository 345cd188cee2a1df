"""The config's `arms` section: the learners that a study compares."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from neural_td.config.fields import (
    KeyProblem,
    Keywords,
    Lower,
    Nullable,
    Positive,
    Real,
    Sampling,
    Schedule,
    Section,
    Width,
    nearest,
    untyped,
)
from neural_td.methods import DEFAULT_METHOD, SHIPPED, method_named

_RESERVED = ("network", "gamma", "step_size", "rng", "radius")


def _factors(given: Any) -> Any:
    """Expand `tune` to a factor for each setting. A list means factors of 2, and `true` means `[step_size]`."""
    given = untyped(given)
    return {"step_size": 2} if given is True else dict.fromkeys(given, 2) if isinstance(given, list) else given or {}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def check_setting(method: str | None, key: str, value: Any) -> None:
    """Check a setting against its method's ranges. A user's method declares none, and is checked by running."""
    if key in _RESERVED:
        raise KeyProblem(f"settings.{key}", "is not a name for a setting, since the arm itself has that")
    if (parameters := method_named(method).parameters) is None:
        return
    if key not in parameters:
        cause = f"unknown key; {nearest(key, parameters)}" if parameters else "TD(0) has no settings; name a method"
        raise KeyProblem(f"settings.{key}", cause)
    default, may_be_zero, largest = parameters[key]
    whole = isinstance(default, int)
    if not (_is_number(value) and (0 < value <= largest or (may_be_zero and value == 0))) or (whole and value % 1):
        raise KeyProblem(f"settings.{key}", f"must be a {'whole ' * whole}number above 0, and at most {largest:,}")


class Arm(Section):
    """One learner in a comparison: the paper's projected TD, or another `method`.

    Keys that it leaves out take the study's values.

    At width m the radius is `radius · (reference_width / m)^exponent`. `tune` has the factor by which each tuned
    setting is varied.
    """

    projection: Annotated[Literal["ball", "layer_ball", "neuron_ball", "none"], Lower] = "ball"
    radius: Nullable[Positive] = None
    exponent: Annotated[Real, Field(ge=-2, le=2)] = 0.0
    reference_width: Nullable[Width] = None
    method: str | None = None
    settings: Keywords = Field(default_factory=dict)
    step_size: Nullable[Positive] = None
    step_schedule: Schedule | None = None
    sampling: Sampling | None = None
    tune: Annotated[dict[str, Annotated[Real, Field(gt=1, le=100)]], BeforeValidator(_factors)] = Field(
        default_factory=dict
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_method(cls, given: Any) -> Any:
        """Fill in the defaults of the arm's method: its settings, its step size, and whether it projects."""
        if not (isinstance(given, dict) and isinstance(given.get("method"), str)):
            return given
        if given["method"] == DEFAULT_METHOD:
            return given | {"method": None}
        method = method_named(given["method"])
        if method.parameters and isinstance(own := given.get("settings") or {}, dict):
            defaults = {key: each.default for key, each in method.parameters.items()}
            given = {"step_size": method.step_size} | given | {"settings": defaults | untyped(own)}
        return given if method.takes_ball else {"projection": "none"} | given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method and self.method not in SHIPPED and not re.fullmatch(r"[\w.]+(?<!\.py):\w+", self.method):
            raise KeyProblem(
                "method", f"must be module:Class, as my_td:Mine for my_td.py, or one of {', '.join(SHIPPED)}"
            )
        if not method_named(self.method).takes_ball and (self.projection != "none" or self.radius):
            raise KeyProblem("radius" if self.radius else "projection", "a method has no ball")
        for key, value in self.settings.items():
            check_setting(self.method, key, value)
        numbers = [key for key, value in self.settings.items() if _is_number(value) and value]
        tunable = ["step_size", *["radius"] * (self.projection != "none"), *numbers]
        for key in set(self.tune) - set(tunable):
            raise KeyProblem(f"tune.{key}", f"this arm can tune {', '.join(tunable)}")
        return self


PAPER_ARMS = {"constant": Arm(), "decaying": Arm(exponent=0.5), "unprojected": Arm(projection="none")}


def with_built_in(name: str, given: Any) -> Any:
    """Merge a user's keys into the built-in arm of that name, if there is one. None drops a built-in arm.

    A built-in arm may change how it steps, but not its projection, radius or method, or its name would mislead.
    """
    if name not in PAPER_ARMS or untyped(given) is None:
        return None if name in PAPER_ARMS else given or {}
    usual = PAPER_ARMS[name].model_dump(include={"projection", "radius", "exponent", "reference_width", "method"})
    if isinstance(given, dict) and any(given.get(key, value) != value for key, value in usual.items()):
        raise KeyProblem(
            f"arms.{name}", "is built in; set the study's radius or reference_width, or choose another name"
        )
    return usual | given if isinstance(given, dict) else given
