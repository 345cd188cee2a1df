"""The kinds of task, and what each says of itself. Their scripts write the same three files of episodes."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

from neural_td.config.presets import PRESETS
from neural_td.config.tasks import TaskConfig
from neural_td.digests import user_sources
from neural_td.errors import StudyError
from neural_td.methods.costs import USUAL_FEATURES
from neural_td.study.costs import Cost
from neural_td.tasks.episodes import horizon
from neural_td.user_code import named, was_given

# Path steps times features. A job then needs about 5 GB.
MAX_ENTRIES = 100_000_000
_LOOKAHEADS = (100, 300)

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
    def try_out(self, settings: dict[str, Any], gammas: list[float]) -> Messages:
        """Fail now as its jobs would, given `Plan.policy` and the study's discounts, or return notes and warnings.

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

    def truth_settings(self, stochastic: bool, gammas: list[float]) -> dict[str, Any]:
        """The fields of `Collection` that decide its true values, for runs at these discounts."""
        return {}

    def _within_limit(self, features: int) -> int:
        if features * max(self.config.path_steps, self.config.held_out_steps) > MAX_ENTRIES:
            raise self.error("path_steps", f"with {features:,} features the limit is {MAX_ENTRIES // features:,}")
        return features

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

    def try_out(self, settings: dict[str, Any], gammas: list[float]) -> Messages:
        return named("neural_td.logs.splitting:try_log")(
            Path(str(self.config.log)), self.config.obs, self.config.columns
        )

    def named_inputs(self) -> tuple[_ByKey, _ByKey]:
        return {"log": self.config.log}, {}

    def data_cost(self, entries: int) -> Cost:
        return Cost(5, 4000, overrun=40)


class ProblemTask(Task):
    """A problem, which samples its own transitions and knows their values."""

    data_script = "problem_trajectories"

    def try_out(self, settings: dict[str, Any], gammas: list[float]) -> Messages:
        task = self.config
        named("neural_td.problems.checked:try_problem")(task.problem, task.settings, task.path_steps, gammas)
        return [], []

    def named_inputs(self) -> tuple[_ByKey, _ByKey]:
        return {}, {} if was_given(str(self.config.problem)) else {"problem": self.config.problem}

    def truth_settings(self, stochastic: bool, gammas: list[float]) -> dict[str, Any]:
        return {"gammas": gammas}

    @cached_property
    def features(self) -> int:
        """Make the problem and count its features, which refuses bad settings. Stored data need no Python object."""
        if was_given(str(self.config.problem)):
            return USUAL_FEATURES
        try:
            count = named("neural_td.problems.checked:features_of")(self.config.problem, self.config.settings)
        except StudyError as error:
            raise StudyError(f"tasks.{self.name}: {error}") from None
        return self._within_limit(count)

    def data_cost(self, entries: int) -> Cost:
        return Cost(2 + 1e-5 * self.config.path_steps + 1e-7 * entries, 1000 + 80e-6 * entries, overrun=20)


class EnvironmentTask(Task):
    """A gymnasium environment, with a policy that is trained, loaded, written as a function, or random."""

    policy_script, data_script = "policy", "trajectories"

    def __init__(self, name: str, config: TaskConfig) -> None:
        super().__init__(name, config)
        self.packages = ("gymnasium", *["stable_baselines3", "torch"] * (config.kind in ("trained", "checkpoint")))
        presets = [] if config.env_kwargs or config.wrappers else PRESETS.values()
        self._preset = next((each["policy"] for each in presets if each["env_id"] == config.env_id), None)

    def try_out(self, settings: dict[str, Any], gammas: list[float]) -> Messages:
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
        return self._within_limit(count)

    def _is_deterministic(self, stochastic: bool) -> bool:
        """Whether it is known, before any episode has run, that one return gives a true value."""
        task = self.config
        return bool(self._preset and task.kind in ("trained", "checkpoint") and not (stochastic or task.behaviour))

    def truth_settings(self, stochastic: bool, gammas: list[float]) -> dict[str, Any]:
        """Repeated returns come in a few lengths, so that most changes of γ need no new ones."""
        if self._is_deterministic(stochastic):
            return {}
        lookahead = next((steps for steps in _LOOKAHEADS if horizon(max(gammas)) <= steps), None)
        epsilon = self.config.behaviour.epsilon if self.config.behaviour else 0.0
        found = {"epsilon": epsilon, "returns_per_state": self.config.returns_per_state, "lookahead": lookahead}
        # The policy's other way of acting serves one variation among dozens.
        return found if stochastic == self.config.stochastic else found | {"steps_per_return": 24}

    @property
    def policy_cost(self) -> Cost:
        """Training stops at its threshold, usually after an eighth of the budget. Off-policy steps cost more."""
        policy = self.config.policy
        budget = policy.timesteps * (1e-3 if policy.algorithm in ("ppo", "a2c") else 8e-3) * (policy.kind == "trained")
        usual = 5 + budget / (1 if policy.threshold is None else 8)
        return Cost(usual, 1500, overrun=(30 + budget) / usual)

    def data_cost(self, entries: int) -> Cost:
        """A user's environment may step several times more slowly than the paper's."""
        task = self.config
        per_row = (
            10 + 2 * task.held_out_budget + 100 * task.returns_per_state * (not self._is_deterministic(task.stochastic))
        )
        steps = task.path_steps + per_row * task.held_out_steps + 4000 * task.held_out_episodes
        return Cost(2 + 2e-5 * steps, 1200 + 30e-6 * entries, overrun=10)


def task_from(name: str, config: TaskConfig) -> Task:
    return (LoggedTask if config.log else ProblemTask if config.problem else EnvironmentTask)(name, config)
