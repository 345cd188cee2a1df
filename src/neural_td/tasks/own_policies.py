"""Policies that are not trained here: a user's SB3 checkpoint, a Python function, or random actions."""

import importlib
import inspect
import json
import pickle
import random
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.errors import StudyError
from neural_td.files import importing_from_here
from neural_td.tasks.environments import Environment
from neural_td.tasks.policies import Policy, frozen_statistics, load_model
from neural_td.tasks.rollouts import Actor


def _algorithm(path: Path) -> str:
    """Read from the checkpoint's plain JSON, before anything is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read("data"))
        module = data["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise StudyError(f"{path} is not a whole SB3 checkpoint: {error}") from None
    if not module.startswith("stable_baselines3."):
        raise StudyError(f"{path} holds a policy from {module}. Wrap it in a function, and give policy.function.")
    family = module.split(".")[1]
    return family if family in ("dqn", "sac", "td3") else "ppo" if "clip_range" in data else "a2c"


def adopt_checkpoint(environment: Environment, checkpoint: str, vec_normalize: str | None) -> Policy:
    model, normalizer = load_model(_algorithm(Path(checkpoint)), Path(checkpoint)), None
    observations, actions = environment.spaces()
    if model.observation_space.shape != observations.shape or model.action_space != actions:
        raise StudyError(
            f"{checkpoint} maps {model.observation_space} to {model.action_space}, but {environment.env_id} has "
            f"{observations} and {actions}."
        )
    if vec_normalize:
        try:
            normalizer = pickle.loads(Path(vec_normalize).read_bytes())
            fits = normalizer.observation_space.shape == observations.shape
        except (pickle.UnpicklingError, EOFError, AttributeError) as error:
            raise StudyError(f"{vec_normalize} is not a whole VecNormalize file: {error}") from None
        if not fits:
            raise StudyError(f"{vec_normalize} was made for other observations than those of {environment.env_id}.")
    return Policy(model, frozen_statistics(normalizer))


def random_actor(environment: Environment) -> Actor:
    space = environment.spaces()[1]

    def act(observations: Any, rng: np.random.Generator) -> Any:
        space.seed(int(rng.integers(2**62)))
        return [space.sample() for _ in observations]

    return act


def function_actor(name: str, seed: int) -> Actor:
    """`module:function` takes one raw observation, and a NumPy generator if it has a parameter `rng`."""
    module, _, attribute = name.partition(":")
    importing_from_here()
    function = getattr(importlib.import_module(module), attribute, None)
    if not callable(function):
        raise StudyError(f"policy.function: {module} has no function {attribute!r}.")
    # A function that draws from the global generators then repeats too.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "rng" in inspect.signature(function).parameters:
        return lambda observations, rng: [function(each, rng=rng) for each in observations]
    return lambda observations, rng: [function(each) for each in observations]
