"""The kinds of task, and what each says of itself. Their scripts write the same three files of episodes."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

from neural_td.config.presets import PRESETS
from neural_td.config.tasks import TaskConfig
from neural_td.digests import user_sources
from neural_td.errors import StudyError
from neural_td.methods.td import USUAL_FEATURES
from neural_td.study.costs import Cost
from neural_td.user_code import named

# Path steps times features. A job then needs about 5 GB.
MAX_ENTRIES = 100_000_000

_ByKey = dict[str, str | None]
Messages = tuple[list[str], list[str]]


class Task(ABC):
    """A source of training rows and of test states. A study asks these attributes, and never branches on the kind."""

    policy_script = "no_policy"  # in scripts/
    data_script = ""
    packages: tuple[str, ...] = ()  # those whose versions decide its policy

    def __init__(self, name: str, config: TaskConfig) -> None:
        self.name, self.config = name, config

    @abstractmethod
    def try_out(self, settings: dict[str, Any]) -> Messages:
        """Fail now as its jobs would, given `Plan.policy`, or return notes and warnings for the user.

        What this needs is imported by name, so that editing it reruns no stage that only plans.
        """

    @abstractmethod
    def named_inputs(self) -> tuple[_ByKey, _ByKey]:
        """The paths, and the `module:name` references, that the config gives, by key."""

    @abstractmethod
    def data_cost(self, entries: int) -> Cost:
        """Estimate the job that writes one policy's episodes, whose training states have `entries` numbers."""

    @property
    def policy_cost(self) -> Cost:
        return Cost(1, 500)

    @cached_property
    def features(self) -> int:
        return USUAL_FEATURES

    def error(self, key: str, cause: object) -> StudyError:
        return StudyError(f"tasks.{self.name}.{key}: {cause}")

    @cached_property
    def input_files(self) -> dict[str, list[Path]]:
        """The user's files whose edits rerun the task, by the config key that names them."""
        (paths, references), files = self.named_inputs(), {}
        for key, path in ((key, Path(text)) for key, text in paths.items() if text):
            if not path.exists():
                hint = f". Did you mean {path}.zip?" if Path(f"{path}.zip").exists() else ""
                raise self.error(key, f"there is no file {str(path)!r}, counting from {Path.cwd()}{hint}")
            inside = (each for each in [path, *path.rglob("*")] if "__pycache__" not in each.parts)
            files[key] = sorted(filter(Path.is_file, inside))
        for key, reference in references.items():
            try:
                files |= {key: user_sources(reference.partition(":")[0])} if reference and ":" in reference else {}
            except StudyError as error:
                raise self.error(key, error) from None
        return files


class LoggedTask(Task):
    """Transitions that the user logged."""

    data_script = "logged_trajectories"

    def try_out(self, settings: dict[str, Any]) -> Messages:
        return named("neural_td.logs.splitting:try_log")(Path(str(self.config.log)), self.config.obs)

    def named_inputs(self) -> tuple[_ByKey, _ByKey]:
        return {"log": self.config.log}, {}

    def data_cost(self, entries: int) -> Cost:
        return Cost(5, 4000, overrun=40)


class EnvironmentTask(Task):
    """A gymnasium environment, with a policy that is trained, loaded, written as a function, or random."""

    policy_script, data_script = "policy", "trajectories"

    def __init__(self, name: str, config: TaskConfig) -> None:
        super().__init__(name, config)
        self.packages = ("gymnasium", *["stable_baselines3", "torch"] * (config.kind in ("trained", "checkpoint")))
        presets = [] if config.env_kwargs or config.wrappers else PRESETS.values()
        self._preset = next((each["policy"] for each in presets if each["env_id"] == config.env_id), None)

    def try_out(self, settings: dict[str, Any]) -> Messages:
        """The paper's environments under their usual policies are not tried, which would only slow every start."""
        policy, usual = self.config.policy, self._preset or {}
        same = (policy.algorithm, policy.hyperparameters) == (usual.get("algorithm"), usual.get("hyperparameters"))
        known = usual and (policy.kind == "random" or (policy.kind == "trained" and same))
        return [], [] if known else named("neural_td.tasks.preparation:try_task")(self.name, settings)

    def named_inputs(self) -> tuple[_ByKey, _ByKey]:
        policy, references = self.config.policy, {"env_id": self.config.env_id}
        for number, wrapper in enumerate(name for each in self.config.wrappers for name in each):
            references[f"wrappers.{number}"] = wrapper if ":" in wrapper else ":".join(wrapper.rsplit(".", 1))
        paths = {"policy.checkpoint": policy.checkpoint, "policy.vec_normalize": policy.vec_normalize or None}
        return paths, references | {"policy.function": policy.function}

    @cached_property
    def features(self) -> int:
        """Make the environment and count its features, which refuses one that cannot be used."""
        if self._preset:
            return USUAL_FEATURES
        from neural_td.tasks.environments import Environment  # gymnasium would slow every other start

        task = self.config
        try:
            count = Environment(str(task.env_id), task.env_kwargs, wrappers=task.wrappers).features()
        except StudyError as error:
            raise self.error("env_id", error) from None
        if count * max(task.path_steps, task.held_out_steps) > MAX_ENTRIES:
            raise self.error("path_steps", f"with {count:,} features the limit is {MAX_ENTRIES // count:,}")
        return count

    @property
    def policy_cost(self) -> Cost:
        """Training stops at its threshold, usually after an eighth of the budget. Off-policy steps cost more."""
        policy = self.config.policy
        budget = policy.timesteps * (1e-3 if policy.algorithm in ("ppo", "a2c") else 8e-3) * (policy.kind == "trained")
        usual = 5 + budget / (1 if policy.threshold is None else 8)
        return Cost(usual, 1500, overrun=(30 + budget) / usual)

    def data_cost(self, entries: int) -> Cost:
        """A user's environment may step several times more slowly than the paper's."""
        steps = self.config.path_steps + 10 * self.config.held_out_steps + 4000 * self.config.held_out_episodes
        return Cost(2 + 2e-5 * steps, 1200 + 30e-6 * entries, overrun=10)


def task_from(name: str, config: TaskConfig) -> Task:
    return (LoggedTask if config.log else EnvironmentTask)(name, config)
