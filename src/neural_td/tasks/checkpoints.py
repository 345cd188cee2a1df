"""Load a user's SB3 checkpoint, after checking that it will act here as it did in training."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from neural_td.errors import StudyError
from neural_td.tasks.archives import Archive
from neural_td.tasks.environments import Environment
from neural_td.tasks.policies import Policy, frozen_statistics, load_model, modules_beside
from neural_td.tasks.spaces import same_space, starts_at_zero
from neural_td.tasks.trial import short_rollout

_STEPS_SEEN = 2000


def _check_spaces(archive: Archive, model: Any, environment: Environment) -> None:
    """Raise a `StudyError` unless the model's observation and action spaces fit the environment."""
    observations, actions = environment.spaces()
    sees = any(same_space(model.observation_space, each) for each in (observations, spaces.flatten_space(observations)))
    if not (sees and same_space(model.action_space, actions)):
        raise StudyError(
            f"{archive.path} maps {model.observation_space} to {model.action_space}, but {environment.env_id} has "
            f"{observations} and {actions}. Give the env_id, env_kwargs and wrappers that it was trained with."
        )
    if not (starts_at_zero(model.observation_space) and starts_at_zero(actions)):
        raise StudyError(
            f"{archive.path} was trained on spaces that do not start at 0, which SB3 gets wrong. Train it through a "
            "wrapper that shifts them, and name that under wrappers."
        )


def _check_zoo(archive: Archive, environment: Environment) -> None:
    """Raise a `StudyError` if a Zoo run was trained with wrappers or env_kwargs, and the task has none.

    Those can change what a policy sees while leaving the spaces as they are.
    """
    settings = archive.zoo_settings()
    needs = dict.fromkeys(["env_wrapper", "frame_stack", "vec_env_wrapper"], "wrappers") | {"env_kwargs": "env_kwargs"}
    for key, ours in needs.items():
        if settings.get(key) not in (None, "null", "1", {}, []) and not getattr(environment, ours):
            raise StudyError(
                f"{archive.zoo} shows that it was trained with {key}: {settings[key]}. Give that as {ours}."
            )


def _could_follow(last: Any, before: Any, policy: Policy, environment: Environment) -> bool:
    """Whether each row of `last` could be one step after its row of `before`, or else a start state.

    Short rollouts of the policy show how long a step can be, and where episodes start.
    """
    rollouts: list[Any] = []
    while sum(map(len, rollouts)) < _STEPS_SEEN:
        steps = short_rollout(environment, policy.actor(environment), len(rollouts), len(rollouts), 100)
        rollouts.append(np.array([state for state, _ in steps]))
    longest = np.max([np.abs(np.diff(each, axis=0)).max(axis=0) for each in rollouts], axis=0)
    starts = np.array([each[0] for each in rollouts])
    is_start = np.abs(last - starts.mean(axis=0)) <= np.ptp(starts, axis=0) + 1e-6
    return bool(np.all((np.abs(last - before) <= 3 * longest + 1e-6).all(axis=1) | is_start.all(axis=1)))


def _was_normalized(archive: Archive, model: Any, environment: Environment) -> bool:
    """Whether the model seems to have been trained under VecNormalize.

    Under VecNormalize, SB3 keeps the raw form of its last observation. Without it, the off-policy algorithms keep the
    observation before the last in that place, so for them the two are compared.
    """
    if str(archive.zoo_settings().get("normalize", "false")).lower() != "false":
        return True
    raw, last, space = model._last_original_obs, model._last_obs, model.observation_space
    if raw is None or not isinstance(space, spaces.Box | spaces.Dict):
        return False
    if archive.loaded_as in ("ppo", "a2c"):
        return True
    if last is None or isinstance(space, spaces.Dict) or np.allclose(raw, last):
        return False

    def inside(rows: Any) -> bool:
        return bool(np.all((rows >= space.low) & (rows <= space.high)))

    return (inside(raw) and not inside(last)) or not _could_follow(last, raw, Policy(model, {}), environment)


def _statistics(path: Path, model: Any) -> dict[str, Any]:
    """Load the observation statistics in a VecNormalize file, and check that they belong to the model."""
    try:
        normalizer = pickle.loads(path.read_bytes())
        fits = same_space(normalizer.observation_space, model.observation_space)
    except (pickle.UnpicklingError, EOFError, AttributeError, ImportError) as error:
        raise StudyError(f"{path} is not a whole VecNormalize file: {error}") from None
    if not fits:
        raise StudyError(f"{path} was made for {normalizer.observation_space}, not for {model.observation_space}.")
    statistics = frozen_statistics(normalizer)
    if statistics and model.num_timesteps and model._last_original_obs is None:
        raise StudyError(f"The checkpoint was not trained under VecNormalize, so {path} does not belong to it.")
    return statistics


def adopt_checkpoint(environment: Environment, checkpoint: str, vec_normalize: str | bool | None) -> Policy:
    """Load and check a checkpoint, with its VecNormalize statistics if it needs them.

    `vec_normalize` is their file, None to detect them, or False if the user says that observations were not normalised.
    """
    archive = Archive.open(Path(checkpoint))
    _check_zoo(archive, environment)
    with modules_beside(Path(checkpoint)):
        model = load_model(archive)
    _check_spaces(archive, model, environment)
    file = Path(vec_normalize) if isinstance(vec_normalize, str) else archive.statistics
    if file and vec_normalize is not False:
        return Policy(model, _statistics(file, model))
    if vec_normalize is None and _was_normalized(archive, model, environment):
        raise StudyError(
            f"{archive.path} looks trained under VecNormalize, and without its statistics it is another policy. Name "
            "that file as policy.vec_normalize, or give the Zoo run's folder as the checkpoint. If its observations "
            "were not normalised, set vec_normalize: false."
        )
    return Policy(model, {})
