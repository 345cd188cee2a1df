"""Load a user's SB3 checkpoint, after checking that it will act here as it did in training.

What its files show to be wrong is refused. Where they only suggest VecNormalize, the user is asked.
"""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from neural_td.errors import StudyError
from neural_td.tasks import frames
from neural_td.tasks.archives import Archive
from neural_td.tasks.environments import Environment
from neural_td.tasks.frames import FrameStack
from neural_td.tasks.normalization import load_statistics, looks_normalized, recorded_use
from neural_td.tasks.policies import Policy, load_model, modules_beside
from neural_td.tasks.spaces import same_space, starts_at_zero
from neural_td.tasks.trial import short_rollout

_NAME_THE_FILE = (
    "Name that file as policy.vec_normalize, or give the Zoo run's folder as the checkpoint. If its observations were "
    "not normalised, set vec_normalize: false."
)


def _check_spaces(archive: Archive, model: Any, environment: Environment, stack: FrameStack | None) -> None:
    """Raise a `StudyError` unless the model's observation and action spaces fit the environment."""
    (observations, actions), space = environment.spaces(), model.observation_space
    sees = any(same_space(space, each) for each in (observations, spaces.flatten_space(observations)))
    if not sees and (size := frames.stack_size(space, stack.frame if stack else observations)):
        if not (stack and stack.size == size and stack.padding is not None):
            raise StudyError(f"{archive.path} takes a stack of {size} frames. {frames.advice(size)}")
        sees = space.shape == observations.shape
    if not (sees and same_space(model.action_space, actions)):
        raise StudyError(
            f"{archive.path} maps {space} to {model.action_space}, but {environment.env_id} has "
            f"{observations} and {actions}. Give the env_id, env_kwargs and wrappers that it was trained with."
        )
    if not (starts_at_zero(space) and starts_at_zero(actions)):
        raise StudyError(
            f"{archive.path} was trained on spaces that do not start at 0, which SB3 gets wrong. Train it through a "
            "wrapper that shifts them, and name that under wrappers."
        )


def _check_zoo(archive: Archive, environment: Environment, stack: FrameStack | None) -> None:
    """Raise a `StudyError` if a Zoo run was trained with wrappers or env_kwargs, and the task has none.

    Those can change what a policy sees while leaving the spaces as they are.
    """
    settings = {key: each for key, each in archive.zoo_settings().items() if each not in ("null", "1", {}, [])}
    for key, ours in {"env_wrapper": "wrappers", "vec_env_wrapper": "wrappers", "env_kwargs": "env_kwargs"}.items():
        if key in settings and not getattr(environment, ours):
            raise StudyError(
                f"{archive.zoo} shows that it was trained with {key}: {settings[key]}. Give that as {ours}."
            )
    if (size := settings.get("frame_stack")) and (stack.padding is None if stack else not environment.wrappers):
        raise StudyError(f"{archive.zoo} shows that it was trained with frame_stack: {size}. {frames.advice(size)}")


def _padding(archive: Archive, policy: Policy, stack: FrameStack | None) -> dict[str, Any]:
    """The frame that the policy must replace by zeros, as an entry of its statistics, if that changes anything."""
    if not (stack and frames.stack_size(policy.model.observation_space, stack.frame)):
        return {}
    per_frame = np.shape(policy.statistics.get("mean", 0)) == stack.frame.shape
    if stack.padding is None:
        if per_frame:
            raise StudyError(f"{archive.path} was trained under VecFrameStack. {frames.advice(stack.size)}")
        return {}
    return {"padding": stack.padding} if per_frame or stack.padding.any() else {}


def _ask_about_normalization(archive: Archive, model: Any, environment: Environment) -> None:
    """Raise a `StudyError` if the zip does not say whether it was trained under VecNormalize, and may have been."""
    if recorded_use(archive, model) is not None:
        return
    if nearby := archive.statistics_nearby():
        sign = f"{nearby[0]} lies beside it"
    elif looks_normalized(Policy(model, {}), environment):
        sign = "its last observation looks normalised"
    else:
        return
    raise StudyError(
        f"{archive.path} may have been trained under VecNormalize, since {sign}. If so, it is another policy without "
        f"its statistics. {_NAME_THE_FILE}"
    )


def adopt_checkpoint(environment: Environment, checkpoint: str, vec_normalize: str | bool | None) -> Policy:
    """Load and check a checkpoint, with its VecNormalize statistics if it needs them.

    `vec_normalize` is their file, None to detect them, or False if the user says that observations were not normalised.
    """
    archive, stack = Archive.open(Path(checkpoint)), FrameStack.of(environment)
    _check_zoo(archive, environment, stack)
    with modules_beside(Path(checkpoint)):
        model = load_model(archive)
    _check_spaces(archive, model, environment, stack)
    file = Path(vec_normalize) if isinstance(vec_normalize, str) else archive.statistics
    if vec_normalize is None and not file and recorded_use(archive, model):
        raise StudyError(
            f"{archive.path} was trained under VecNormalize, and without its statistics it is another policy. "
            + _NAME_THE_FILE
        )
    if vec_normalize is None and not file:
        _ask_about_normalization(archive, model, environment)
    statistics = load_statistics(file, archive, model, stack) if file and vec_normalize is not False else {}
    return Policy(model, statistics | _padding(archive, Policy(model, statistics), stack))


def warnings_about(policy: Policy, environment: Environment) -> list[str]:
    """The reasons to think that an adopted policy may not act as it did in training."""
    found = []
    if (padding := policy.statistics.get("padding")) is not None:
        start = short_rollout(environment, policy.actor(environment), 0, 0, 0)[0][0]
        if np.array_equal(start[-len(padding) :], padding):
            found.append(
                "An episode's first frame equals the frames that pad its stack. It is taken for one of them, so the "
                "policy's next few actions may differ from those in training."
            )
    return found
