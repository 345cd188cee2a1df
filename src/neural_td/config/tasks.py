"""The `tasks` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from neural_td.config.fields import (
    Count,
    KeyProblem,
    Keywords,
    Lower,
    Nullable,
    Real,
    Section,
    Seed,
    nearest,
)
from neural_td.config.presets import PRESETS

Steps = Annotated[Count, Field(le=10_000_000)]


class PolicyConfig(Section):
    algorithm: Annotated[Literal["ppo", "dqn", "a2c", "sac", "td3"], Lower] = "ppo"
    timesteps: Annotated[Count, Field(le=100_000_000)] = 100_000
    threshold: Annotated[Real | None, Nullable] = None
    seed: Seed = 0
    n_envs: Annotated[Count, Field(le=256)] = 1
    normalize: bool = False
    hyperparameters: Keywords = Field(default_factory=dict)
    linear_decay: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _decays_from_a_value(self) -> Self:
        for key in self.linear_decay:
            if key not in self.hyperparameters:
                raise KeyProblem("linear_decay", f"{key!r} needs a starting value under hyperparameters")
        return self


class TaskConfig(Section):
    env_id: str
    env_kwargs: Keywords = Field(default_factory=dict)
    time_limit: Annotated[Steps | None, Nullable] = None
    policy: PolicyConfig = PolicyConfig()
    stochastic: bool = False
    path_steps: Annotated[Count, Field(le=2_000_000)] = 100_000
    held_out_steps: Annotated[Count, Field(le=100_000)] = 1024
    collection_seed: Seed = 0
    steps: Steps = 2000
    log_every: Steps = 20

    @model_validator(mode="after")
    def _path_is_long_enough(self) -> Self:
        if self.path_steps < 2 * self.steps:
            raise KeyProblem(
                "path_steps",
                f"must be at least twice steps ({self.steps:,}), so that seeds see different stretches of the path",
            )
        return self


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    out = dict(base)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        out[key] = merged(base[key], value) if both else value
    return out


def with_preset(name: str, given: Any, shared: dict[str, Any]) -> Any:
    """Fill a task in: its own keys come first, then the study's, then those of its environment's preset."""
    given = {} if given is None else given
    if not isinstance(given, dict):
        return given
    if "env_id" in given:
        preset = next((each for each in PRESETS.values() if each["env_id"] == given["env_id"]), {})
    elif name in PRESETS:
        preset = PRESETS[name]
    elif set(given) - set(TaskConfig.model_fields):
        return given  # the unknown key is the better message: it may be env_id, misspelt
    else:
        raise KeyProblem(f"tasks.{name}", f"unknown task, and no env_id given; {nearest(name, PRESETS)}")
    policy = given.get("policy")
    if policy is None:
        given = {key: value for key, value in given.items() if key != "policy"}
    elif preset and isinstance(policy, dict):
        usual = preset["policy"]
        if str(policy.get("algorithm", usual["algorithm"])).lower() != usual["algorithm"]:
            # One algorithm's hyperparameters mean nothing to another.
            preset = preset | {"policy": {key: usual[key] for key in ("timesteps", "threshold")}}
    return merged(preset | shared, given)
