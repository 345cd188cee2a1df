"""The user's own files and environments: check them before any job starts, and notice when they change."""

import importlib.util
from functools import cache
from pathlib import Path

from neural_td.config.arms import Arm
from neural_td.config.presets import PRESETS
from neural_td.config.tasks import TaskConfig
from neural_td.digests import code_digest
from neural_td.errors import StudyError
from neural_td.files import file_digest, importing_from_here, settings_digest
from neural_td.methods import class_of
from neural_td.user_code import raised_in

# Path steps times features. A job then needs about 5 GB.
MAX_ENTRIES = 100_000_000
# Assumed of the presets and of logs, so that no start has to load them.
USUAL_FEATURES = 8


def _counts(path: Path) -> bool:
    return path.is_file() and "__pycache__" not in path.parts


@cache
def _digest(path: Path) -> str:
    files = sorted(each for each in path.rglob("*") if _counts(each)) if path.is_dir() else [path]
    return settings_digest([file_digest(each) for each in files])


def _module_file(name: str) -> Path | None:
    importing_from_here()
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin else None


def input_digests(name: str, task: TaskConfig) -> dict[str, str]:
    """By key. Of Python code, only the named module's own file is followed."""
    policy, digests = task.policy, {}
    files = {"log": task.log, "policy.checkpoint": policy.checkpoint, "policy.vec_normalize": policy.vec_normalize}
    for key, path in files.items():
        if path:
            if not Path(path).exists():
                hint = f". Did you mean {path}.zip?" if Path(f"{path}.zip").exists() else ""
                raise StudyError(f"tasks.{name}.{key}: there is no file {path!r}, counting from {Path.cwd()}{hint}")
            digests[key] = _digest(Path(path))
    references = {"env_id": task.env_id, "policy.function": policy.function}
    for number, wrapper in enumerate(name for each in task.wrappers for name in each):
        references[f"wrappers.{number}"] = wrapper if ":" in wrapper else ":".join(wrapper.rsplit(".", 1))
    for key, reference in references.items():
        if reference and ":" in reference:
            if (file := _module_file(module := reference.partition(":")[0])) is None:
                raise StudyError(f"tasks.{name}.{key}: no module {module!r} is installed or lies in {Path.cwd()}")
            digests[key] = _digest(file)
    return digests


def is_usual_environment(task: TaskConfig) -> bool:
    return not (task.env_kwargs or task.wrappers) and any(task.env_id == each["env_id"] for each in PRESETS.values())


def feature_count(name: str, task: TaskConfig) -> int:
    """Make the environment, to refuse one that cannot be used."""
    if task.env_id is None or is_usual_environment(task):
        return USUAL_FEATURES
    from neural_td.tasks.environments import Environment  # gymnasium would slow every other start

    try:
        count = Environment(task.env_id, task.env_kwargs, wrappers=task.wrappers).features()
    except StudyError as error:
        raise StudyError(f"tasks.{name}.env_id: {error}") from None
    if count * max(task.path_steps, task.held_out_steps) > MAX_ENTRIES:
        raise StudyError(f"tasks.{name}.path_steps: with {count:,} features the limit is {MAX_ENTRIES // count:,}")
    return count


def method_file(name: str, arm: Arm) -> Path | None:
    """The file whose edits rerun an arm's jobs."""
    if (reference := class_of(arm.method)) is None:
        return None
    if (file := _module_file(module := reference.partition(":")[0])) is None:
        raise StudyError(f"arms.{name}.method: no module {module!r} is installed or lies in {Path.cwd()}")
    try:
        code_digest(file)
    except SyntaxError as error:
        raise raised_in(f"arms.{name}.method: reading {module}", error) from None
    return file
