"""Train or load a task's policy, whatever its kind, store it, and make an actor from what is stored.

`settings` is `Plan.policy` of the task. SB3 and torch take seconds to load, so only the kinds that need them do.
"""

from pathlib import Path
from typing import Any

from neural_td.tasks.archives import Archive
from neural_td.tasks.environments import Environment
from neural_td.tasks.own_policies import FunctionActor, random_actor
from neural_td.tasks.recipes import Recipe, check_return
from neural_td.tasks.rollouts import Actor
from neural_td.tasks.trial import dry_run, episodes_repeat
from neural_td.watching import note_rehearsal


def _adopted(settings: dict[str, Any]) -> Any:
    """The policy in the user's checkpoint."""
    from neural_td.tasks.checkpoints import adopt_checkpoint

    own = settings["own"]
    return adopt_checkpoint(Environment(**settings["environment"]), own["checkpoint"], own["vec_normalize"])


def stored_actor(settings: dict[str, Any], folder: Path, stochastic: bool) -> Actor:
    """The actor of a policy that `prepare_policy` stored in `folder`."""
    environment = Environment(**settings["environment"])
    if settings["kind"] == "random":
        return random_actor(environment)
    if settings["kind"] == "function":
        return FunctionActor(environment, settings["own"]["function"])
    import torch

    from neural_td.tasks.policies import Policy, modules_beside

    torch.set_num_threads(1)
    with modules_beside(Path(settings["own"]["checkpoint"] or ".")):
        return Policy.load(folder).actor(environment, stochastic)


def try_task(name: str, settings: dict[str, Any]) -> list[str]:
    """Run a task for a few steps, to raise now the errors that its jobs would, and return any warnings."""
    environment = Environment(**settings["environment"])
    if settings["kind"] == "checkpoint":
        from neural_td.tasks.checkpoints import warnings_about

        policy = _adopted(settings)
        warnings = dry_run(environment, policy.actor(environment))
        return warnings + warnings_about(policy, environment)
    if settings["kind"] != "trained":
        return dry_run(environment, stored_actor(settings, Path(), False))
    from neural_td.tasks.training import untrained_model

    warnings = dry_run(environment, random_actor(environment))
    untrained_model(name, environment, Recipe(**settings["recipe"])).get_env().close()
    return warnings


def prepare_policy(name: str, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Train or load a policy, store it in `folder`, and return its algorithm, training steps and mean return."""
    environment, recipe, kind = Environment(**settings["environment"]), Recipe(**settings["recipe"]), settings["kind"]
    note_rehearsal(lambda: episodes_repeat(environment, stored_actor(settings, folder, False)))
    if kind == "trained":
        from neural_td.tasks.training import train_policy

        return {"algorithm": recipe.algorithm.upper()} | train_policy(name, environment, recipe, folder)
    facts: dict[str, Any] = {"algorithm": kind, "timesteps": None}
    if kind == "checkpoint":
        from neural_td.tasks.policies import modules_beside

        policy, checkpoint = _adopted(settings), Path(settings["own"]["checkpoint"])
        with modules_beside(checkpoint):
            policy.save(folder)
        facts = {"algorithm": Archive.open(checkpoint).algorithm, "timesteps": policy.model.num_timesteps}
    return facts | check_return(name, environment, stored_actor(settings, folder, False), recipe, "Check the policy")
