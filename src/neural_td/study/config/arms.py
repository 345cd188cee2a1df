"""The config's `arms` section: the learners that a study compares."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from neural_td.core.run_spec import Options, Tuning
from neural_td.core.sampling import SAMPLINGS
from neural_td.rules.interface import Parameter
from neural_td.rules.registry import DEFAULT_METHOD, SHIPPED, method_named
from neural_td.study.config.fields import (
    REFERENCE,
    InvalidKey,
    Keywords,
    Lower,
    Nullable,
    Positive,
    Real,
    Sampling,
    Schedule,
    Section,
    Width,
    as_list,
    is_number,
    nearest,
    untyped,
)
from neural_td.study.config.own_parts import BUILT_IN_NETWORKS, NetworkName

# An arm passes these to a method itself, or has them as its own keys.
RESERVED_ARGUMENTS = ("network", "gamma", "step_size", "rng", "radius")
MOST_GRID_POINTS = 200
_Factor = Annotated[Real, Field(gt=1, le=100)]


class Range(Section):
    """How a setting is tuned between bounds: by multiplying and dividing by `factor`."""

    factor: _Factor = 2.0
    low: Real | None = None
    high: Real | None = None


def _grid(values: list[Any]) -> list[Any]:
    """Check a list of values to try. Numbers are sorted, and if any is a float they all become floats."""
    kinds = {float if is_number(value) else type(value) for value in values}
    if kinds not in ({float}, {bool}, {str}) or len(set(values)) < len(values):
        raise ValueError("a grid must list distinct values of one type: numbers, booleans or text")
    if kinds != {float}:
        return values
    if not all(map(math.isfinite, values)):
        raise ValueError("a grid's numbers must be finite")
    if any(isinstance(value, float) for value in values):
        return sorted(map(float, values))
    return sorted(values)


def _way_to_tune(way: Any) -> Any:
    """Check one entry of `tune`: a factor, a grid, a `Range`, or `{values: […]}`, which is searched as a range is."""
    if isinstance(way, list):
        return _grid(way)
    if is_number(way) and way <= 1:
        raise ValueError(
            "a single number is a factor to search by, and must be above 1. To try values, list two or more"
        )
    if not isinstance(way, dict):
        return TypeAdapter(_Factor).validate_python(way)
    if "values" not in way:
        return Range.model_validate(way).model_dump(exclude_none=True)
    if len(way) > 1 or not isinstance(way["values"], list):
        raise ValueError("`values` must be a list, with no factor, low or high beside it")
    return {"values": _grid(way["values"])}


def _expand_tune(tune: Any) -> Any:
    """Expand `tune` to an entry per setting. A list of names means factors of 2, and `true` means `[step_size]`."""
    tune = untyped(tune)
    if tune is True:
        return {"step_size": 2}
    if not isinstance(tune, list):
        return tune or {}
    if not all(isinstance(name, str) for name in tune):
        raise ValueError("a list here must name settings. For a grid of step sizes, write {step_size: [0.1, 0.3, 1]}")
    return dict.fromkeys(tune, 2)


_Tune = Annotated[dict[str, Annotated[Any, AfterValidator(_way_to_tune)]], BeforeValidator(_expand_tune)]


def check_setting(method: str | None, name: str, value: Any, key: str) -> None:
    """Check a setting against its method's range, and blame the config's `key` if it is wrong.

    A user's method declares no ranges, and is checked by running it.
    """
    if name in RESERVED_ARGUMENTS:
        raise InvalidKey(
            key, "is reserved for the arm's own key of that name. Set it on the arm, or rename the setting"
        )
    parameters = method_named(method).parameters
    if parameters is None:
        return
    if not parameters:
        raise InvalidKey(
            key, f"{method} has no settings; remove this key" if method else "TD(0) has no settings; name a method"
        )
    if name not in parameters:
        raise InvalidKey(key, f"unknown key; {nearest(name, parameters)}")
    if not (is_number(value) and parameters[name].allows(value)):
        raise InvalidKey(key, f"must be {parameters[name].range_in_words}")


def _with_default_settings(parameters: Mapping[str, Parameter], settings: dict[str, Any]) -> dict[str, Any]:
    """Add a shipped method's defaults to an arm's settings."""
    filled = {name: parameter.default for name, parameter in parameters.items()}
    for name, value in settings.items():
        # A float that is written as a whole number is still tuned as a float.
        is_float = isinstance(filled.get(name), float) and is_number(value)
        filled[name] = float(value) if is_float else value
    return filled


class Arm(Section):
    """One learner in a comparison: the paper's projected TD, or another `method`.

    Keys that it leaves out take the study's values.

    At width m the radius is `radius · (reference_width / m)^exponent`. `tune` says how each tuned setting is
    varied, and `fix` names the settings that a race must leave as they are given.
    """

    projection: Annotated[Literal["ball", "layer_ball", "neuron_ball", "none"], Lower] = "ball"
    radius: Nullable[Positive] = None
    exponent: Annotated[Real, Field(ge=-2, le=2)] = 0.0
    reference_width: Nullable[Width] = None
    method: str | None = None
    description: Annotated[str, Field(max_length=200)] | None = None
    settings: Keywords = Field(default_factory=dict)
    network: NetworkName | None = None
    step_size: Nullable[Positive] = None
    step_schedule: Schedule | None = None
    sampling: Sampling | None = None
    optimizer: Annotated[Literal["sgd", "adam"], Lower] = "sgd"
    tune: _Tune = Field(default_factory=dict)
    fix: Annotated[list[str], BeforeValidator(as_list)] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _fill_method(cls, arm: Any) -> Any:
        """Fill in the defaults of the arm's method: its settings, network, sampling and projection."""
        if not isinstance(arm, dict):
            return arm
        arm = dict(arm)
        if arm.get("method") == DEFAULT_METHOD:
            arm["method"] = None
        if not isinstance(arm.get("method"), str):
            return arm
        method = method_named(arm["method"])
        arm.setdefault("network", method.network)
        arm.setdefault("sampling", method.sampling)
        if not arm.get("radius"):
            arm.setdefault("projection", "none")
        settings = untyped(arm.get("settings") or {})
        if method.parameters and isinstance(settings, dict):
            arm["settings"] = _with_default_settings(method.parameters, settings)
        return arm

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method and self.method not in SHIPPED and not re.fullmatch(REFERENCE, self.method):
            raise InvalidKey(
                "method", f"must be module:Class, as my_td:Mine for my_td.py, or one of {', '.join(SHIPPED)}"
            )
        method = method_named(self.method)
        if not method.allows_ball and (self.projection != "none" or self.radius):
            raise InvalidKey(
                "radius" if self.radius else "projection", f"{self.method} cannot be projected; remove this key"
            )
        if self.optimizer == "adam" and not method.can_run_as_rule:
            raise InvalidKey(
                "optimizer", f"{self.method} is not a JAX update rule, and takes no optimizer; remove this key"
            )
        if self.network and not method.has_network:
            raise InvalidKey("network", f"{self.method} has no network; remove this key")
        if self.network not in (None, *BUILT_IN_NETWORKS) and not method.can_run_as_rule:
            raise InvalidKey(
                "network",
                f"{self.method} is not a JAX update rule, and cannot run on {self.network}; use paper or linear",
            )
        for name, value in self.settings.items():
            check_setting(self.method, name, value, f"settings.{name}")
        self._check_fixed()

        tuning = Tuning(Options(self.tune), tuning_trials=1)
        for name, way in self.tune.items():
            if name in tuning.listed:
                self._check_listed(name, tuning.listed[name])
            else:
                self._check_start(name)
                if isinstance(way, dict):
                    self._check_bounds(name, way)
        if tuning.trial_count > MOST_GRID_POINTS:
            raise InvalidKey(
                "tune",
                f"its grid has {tuning.trial_count:,} points, past the limit of {MOST_GRID_POINTS}; list fewer values",
            )
        return self

    @property
    def runs_on_classics(self) -> bool:
        """Whether it can take a classic problem's network. An arm with its own may depend on that one's layers."""
        return self.network in (None, *BUILT_IN_NETWORKS)

    @property
    def _tunable_keys(self) -> list[str]:
        """The arm's own keys that it can tune, besides its method's settings."""
        return ["step_size"] if self.projection == "none" else ["step_size", "radius"]

    def _check_fixed(self) -> None:
        """Check that each setting under `fix` is the arm's, and is not tuned as well."""
        known = [*self._tunable_keys, "sampling", *self.settings]
        for name in self.fix:
            if name in self.tune:
                raise InvalidKey("fix", f"{name} is both fixed and tuned. Remove it from `fix` or from `tune`")
            if name not in known:
                raise InvalidKey("fix", f"the arm has no setting {name!r} to fix; {nearest(name, known)}")
            if name == "sampling" and not self.sampling:
                raise InvalidKey(
                    "fix", "`sampling` has no value to fix. Give the arm `sampling: iid` or `sampling: markov`"
                )

    def _check_listed(self, name: str, values: list[Any]) -> None:
        """Check each of the values that tuning is to try."""
        for value in values:
            if name == "sampling":
                if value not in SAMPLINGS:
                    raise InvalidKey("tune.sampling", "takes the values iid and markov")
            elif name not in self._tunable_keys:
                check_setting(self.method, name, value, f"tune.{name}")
            elif not (is_number(value) and value > 0):
                raise InvalidKey(f"tune.{name}", "must be numbers above 0")

    def _check_start(self, name: str) -> None:
        """Check that a setting that is tuned by a factor has a number to start from."""
        tunable = self._tunable_keys + [key for key, value in self.settings.items() if is_number(value) and value != 0]
        if name in tunable:
            return
        message = f"this arm can tune {', '.join(tunable)}"
        if name not in RESERVED_ARGUMENTS:
            message += ". To tune another setting, list its values, or give it a nonzero start under `settings`"
        raise InvalidKey(f"tune.{name}", message)

    def _check_bounds(self, name: str, bounds: dict[str, float]) -> None:
        """Check the `Range` within which a setting is tuned."""
        low = bounds.get("low", -math.inf)
        high = bounds.get("high", math.inf)
        start: Any = self.settings.get(name)
        holds_a_start = high > 0 if name in self._tunable_keys else low <= start <= high
        if not (low < high and holds_a_start):
            raise InvalidKey(f"tune.{name}", "needs low below high, and the setting's starting value between them")
        if isinstance(start, int) and any(bounds.get(end, 0) % 1 for end in ("low", "high")):
            raise InvalidKey(
                f"tune.{name}", f"would stay a whole number; for fractions, write its starting value as {start}.0"
            )


PAPER_ARMS = {"constant": Arm(), "decaying": Arm(exponent=0.5), "unprojected": Arm(projection="none")}


def with_built_in(name: str, arm: Any) -> Any:
    """Merge a user's keys into the built-in arm of that name, if there is one. None drops a built-in arm.

    A built-in arm may change how it steps, but not its projection, radius or method, or its name would mislead.
    """
    if name not in PAPER_ARMS:
        return arm or {}
    if untyped(arm) is None:
        return None
    if not isinstance(arm, dict):
        return arm  # pydantic refuses it
    fixed = PAPER_ARMS[name].model_dump(include={"projection", "radius", "exponent", "reference_width", "method"})
    if any(arm.get(key, value) != value for key, value in fixed.items()):
        raise InvalidKey(
            f"arms.{name}",
            "is built in, so its projection, radius and method are fixed. Set the study's radius or "
            "reference_width, or give your arm another name",
        )
    return fixed | arm
