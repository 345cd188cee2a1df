"""Put a task's policy in the store, whatever its kind, and get its actor back."""

from pathlib import Path
from typing import Any

from neural_td.tasks.environments import Environment
from neural_td.tasks.own_policies import adopt_checkpoint, function_actor, random_actor
from neural_td.tasks.policies import Policy
from neural_td.tasks.rollouts import Actor
from neural_td.tasks.training import Recipe, judge, train_policy


def stored_actor(settings: dict[str, Any], folder: Path, stochastic: bool, seed: int) -> Actor:
    """`settings` is `Plan.policy` of the task."""
    if settings["kind"] == "random":
        return random_actor(Environment(**settings["environment"]))
    if settings["kind"] == "function":
        return function_actor(settings["own"]["function"], seed)
    return Policy.load(folder).actor(stochastic)


def prepare_policy(name: str, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Fill `folder`, and return the policy's facts."""
    environment, recipe, kind = Environment(**settings["environment"]), Recipe(**settings["recipe"]), settings["kind"]
    if kind == "trained":
        return {"algorithm": recipe.algorithm.upper()} | train_policy(name, environment, recipe, folder)
    facts: dict[str, Any] = {"algorithm": kind, "timesteps": None}
    if kind == "checkpoint":
        policy = adopt_checkpoint(environment, settings["own"]["checkpoint"], settings["own"]["vec_normalize"])
        policy.save(folder)
        facts = {"algorithm": type(policy.model).__name__, "timesteps": policy.model.num_timesteps}
    return facts | judge(
        name, environment, stored_actor(settings, folder, False, recipe.seed), recipe, "Check the policy"
    )
