"""Read and check a study's config."""

from collections.abc import Collection, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from neural_td.config.fields import KeyProblem, untyped
from neural_td.config.model import StudyConfig
from neural_td.config.reading import read_config
from neural_td.config.tasks import merged
from neural_td.errors import StudyError
from neural_td.tasks.archives import Archive

__all__ = ["StudyConfig", "load_config", "merged_configs", "on_some_tasks", "parse_config"]


def _error_line(error: Any) -> str:
    """Format one of pydantic's errors as `key: cause`."""
    cause, keys = error.get("ctx", {}).get("error"), [key for key in error["loc"] if key != "[key]"]
    if isinstance(cause, KeyProblem):
        return f"{'.'.join(map(str, [*keys, cause.key]))}: {cause}"
    found = "" if error["type"] == "missing" else f" (found {error['input']!r:.60})"
    return f"{'.'.join(map(str, keys))}: {cause or error['msg']}{found}"


def parse_config(settings: dict[str, Any]) -> StudyConfig:
    """Validate settings and return the study's config. Raise StudyError with a line for each invalid key."""
    try:
        return StudyConfig.model_validate(settings)
    except ValidationError as error:
        raise StudyError("\n".join(map(_error_line, error.errors()))) from None


def _with_checkpoints_read(study: StudyConfig) -> StudyConfig:
    """Add what each SB3 checkpoint says about its algorithm and exploration to the config.

    Whether a checkpoint can act stochastically decides which jobs there are, so the resolved config must hold it.
    """
    settings = study.model_dump()
    for name, task in study.tasks.items():
        if task.policy.checkpoint and Path(task.policy.checkpoint).exists():
            try:
                archive = Archive.open(Path(task.policy.checkpoint))
                found: dict[str, Any] = {"algorithm": archive.loaded_as}
            except StudyError as error:
                raise StudyError(f"tasks.{name}.policy.checkpoint: {error}") from None
            if archive.data.get("exploration_final_eps") == 0:
                found["hyperparameters"] = {"exploration_final_eps": 0}
            settings["tasks"][name]["policy"] |= found
    return study if settings == study.model_dump() else parse_config(settings)


def merged_configs(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Merge two configs key by key, at every depth. A switch such as `race: true` keeps that chapter's settings."""
    over = dict(over)
    for chapter in ("long_runs", "race", "robustness", "theory"):
        switch = untyped(over.get(chapter))
        if isinstance(switch, bool) and isinstance(base.get(chapter), dict):
            over[chapter] = {"enabled": switch}
            if chapter == "long_runs":  # `long_runs: true` means the tasks alone
                over[chapter]["linear_quadratic"] = None
    return merged(base, over)


def on_some_tasks(study: StudyConfig, tasks: Collection[str]) -> dict[str, Any]:
    """Write a study's config with just these of its tasks, and without the settings that name the others."""
    config = study.model_dump()
    config["tasks"] = {name: task for name, task in config["tasks"].items() if name in tasks}
    kept = {*tasks, *(raced for name, raced in zip(study.tasks, study.long_tasks, strict=True) if name in tasks)}
    dropped = {*study.tasks, *study.long_tasks} - kept
    config["race"]["gammas"] = {name: gamma for name, gamma in study.race.gammas.items() if name not in dropped}
    config["figures"]["tasks"] = [name for name in study.figures.tasks if name not in dropped]
    return config


def load_config(default: Path | None, user_files: Sequence[Path], changes: dict[str, Any]) -> StudyConfig:
    """Read, merge and validate a study's config.

    Later `user_files` override earlier ones, and `changes`, from `--config`, override them all. The file `default` is
    read only if there are no user files.
    """
    given = reduce(merged_configs, [*map(read_config, user_files), changes])
    if not user_files and default and default.exists():
        base = read_config(default)
        if isinstance(given.get("tasks"), dict | list | str) and isinstance(base.get("tasks"), dict):
            # Naming tasks chooses them, and each keeps its settings from the file.
            named = [given["tasks"]] if isinstance(given["tasks"], str) else given["tasks"]
            base["tasks"] = {name: task or {} for name, task in base["tasks"].items() if name in named}
            if isinstance(named, list):
                given = given | {"tasks": {str(name): {} for name in named}}
        given = merged_configs(base, given)
    elif not user_files and default:
        given = merged_configs({"study": "paper", "long_runs": {"linear_quadratic": 40}}, given)
    if given.get("study") is None:
        raise StudyError("study: missing. Add a line such as `study: my-study`, which names the results folder.")
    return _with_checkpoints_read(parse_config(given))
