"""The jobs that a study needs, and the arguments of each one's script."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from neural_td.config import StudyConfig
from neural_td.core.settings import Setting
from neural_td.digests import digest_of, user_sources
from neural_td.errors import StudyError
from neural_td.methods import method_named
from neural_td.methods.rule import network_files, rule_files
from neural_td.study.cells import Cell, Search, Source, policy_name
from neural_td.study.costs import Cost, td_cost
from neural_td.study.sharing import MAX_JOBS
from neural_td.study.task_kinds import MAX_ENTRIES, task_from
from neural_td.tasks.episodes import horizon

MAX_CURVE_ROWS = 5_000_000
# An episode's tail is the steps past its time limit that complete its returns.
MAX_TAIL = 100_000
# Long enough for any γ up to 0.99, so that such studies share their trajectories.
SHORTEST_TAIL = 1000


@dataclass
class TdJob:
    """The settings that one process runs on one task."""

    source: Source
    settings: list[Setting] = field(default_factory=list)
    search: Search | None = None  # goes on from these settings
    arms: set[str] = field(default_factory=set)

    @property
    def policies(self) -> list[int]:
        return sorted({policy for setting in self.settings for policy in setting.replicates.policy_range})

    @property
    def repeats(self) -> int:
        return self.search.repeats if self.search else 1


class Plan:
    """A study's jobs, each under the name of its output file.

    `jobs` has the TD jobs. `policies` has each policy's task and number, and `trajectories` its source and number.
    Each task is made, to count its features and to refuse one that cannot be used. A caller that has the data gives
    `stored_features` instead, by task, and then needs no environment.
    """

    def __init__(
        self,
        study: StudyConfig,
        cells: list[Cell],
        searches: list[Search],
        stored_features: Mapping[str, int] | None = None,
    ) -> None:
        self.study, self.cells = study, cells
        self.tasks = {name: task_from(name, config) for name, config in study.all_tasks.items()}
        self._digests = {
            name: {key: digest_of(files) for key, files in task.input_files.items()}
            for name, task in self.tasks.items()
        }
        self.features = (
            {name: task.features for name, task in self.tasks.items()} if stored_features is None else stored_features
        )
        # The numbers in one policy's training states.
        self.entries = {
            name: self.path_steps(name) * self.features[name] for name in self.tasks if name in self.features
        }
        self.theory_seeds = study.seeds_of(study.theory) if study.theory.enabled else range(0)
        self.jobs = {each.job: TdJob(each.source, each.settings, each) for each in searches}
        for cell in cells:
            for name, setting in cell.jobs.items():
                job = self.jobs.setdefault(name, TdJob(cell.source))
                job.settings.append(setting)
                job.arms.add(cell.arm)
        for job in self.jobs.values():
            job.settings = list(dict.fromkeys(job.settings))
        used = [(job.source, number) for job in self.jobs.values() for number in job.policies]
        self.trajectories = {source.trajectories(number): (source, number) for source, number in used}
        self.policies = {policy_name(source.task, number): (source.task, number) for source, number in used}
        settings = [cell.setting for cell in cells]
        settings += [setting for each in searches for setting in each.settings * each.repeats]
        self.tail = max(SHORTEST_TAIL, *(horizon(each.objective.gamma) for each in settings))
        self.curve_rows = sum(each.replicates.seeds * each.objective.checkpoint_count for each in settings)
        self._check_size()

    def _check_size(self) -> None:
        if len(self.jobs) > MAX_JOBS:
            raise StudyError(
                f"tasks, widths, depths, arms: together they need {len(self.jobs):,} TD jobs, past the limit of "
                f"{MAX_JOBS:,}. Split the study."
            )
        if self.curve_rows > MAX_CURVE_ROWS:
            raise StudyError(
                f"seeds, log_every{', sweep' * bool(self.study.sweep)}: "
                f"the study would log {self.curve_rows:,} checkpoints, past the limit of "
                f"{MAX_CURVE_ROWS:,}. Lower seeds, raise log_every, or split the study."
            )
        for task, entries in self.entries.items():
            if entries > MAX_ENTRIES:
                most = MAX_ENTRIES // self.features[task]
                raise StudyError(
                    f"path_steps: with the {self.features[task]:,} features of {task} the limit is {most:,}"
                )
        if self.tail > MAX_TAIL:
            raise StudyError(
                f"gamma: true values would need {self.tail:,} steps past the time limit, and {MAX_TAIL:,} is the "
                "most. Use at most 0.9999."
            )

    def jobs_of(self, arm: str) -> dict[str, TdJob]:
        """The TD jobs that run an arm, by name."""
        return {name: job for name, job in self.jobs.items() if arm in job.arms}

    def method_files(self, arms: Iterable[str]) -> list[Path]:
        """The source files that these arms' jobs import by name: of their methods, the network and the metrics."""
        study, files = self.study, []
        finders: dict[str, Callable[[], list[Path]]] = {"network": partial(network_files, study.network)}
        for name, reference in study.metrics.items():
            finders[f"metrics.{name}"] = partial(user_sources, reference.partition(":")[0])
        for name in sorted(set(arms) & set(study.all_arms)):
            finders[f"arms.{name}.method"] = method_named(study.all_arms[name].method).source_files
            finders |= {f"arms.{name}.optimizer": rule_files} if study.all_arms[name].optimizer == "adam" else {}
        for key, find in finders.items():
            try:
                files += find()
            except StudyError as error:
                raise StudyError(f"{key}: {error}") from None
        return list(dict.fromkeys(files))

    def td_cost(self, name: str, on_gpu: bool = False) -> Cost:
        job = self.jobs[name]
        return td_cost(job.settings, job.repeats, self.entries[job.source.task], on_gpu)

    def rows_needed(self, task: str) -> int:
        """The training rows of one policy that the runs on a task call for."""
        settings = [each for job in self.jobs.values() if job.source.task == task for each in job.settings]
        return max(each.objective.path_steps or 2 * each.objective.steps for each in settings)

    def path_steps(self, task: str) -> int:
        """The training rows of one policy. A task's policies share its path, but each gets enough for its runs."""
        entry = self.tasks[task].config
        share = entry.path_steps // len(self.study.policy_numbers)
        long_runs = [] if task in self.study.classic_tasks else self.study.long_sizes
        return max(share, 2 * entry.steps, *(sizes.path_steps for sizes in long_runs))

    def gammas(self, task: str, stochastic: bool | None = None) -> list[float]:
        """The discounts of the runs on a task, or on one way of acting in it."""
        jobs = [x for x in self.jobs.values() if x.source.task == task and stochastic in (None, x.source.stochastic)]
        return sorted({setting.objective.gamma for job in jobs for setting in job.settings})

    def policy(self, task: str, number: int = 0) -> dict[str, Any]:
        """The settings that decide a policy."""
        entry, own = self.tasks[task].config, {"checkpoint", "vec_normalize", "function"}
        # Keys that format 1 lacked stand only where they are used, so that its stored policies are still found.
        unused = {"trust_pickle", *(["ceiling"] if entry.policy.ceiling is None else [])}
        source: dict[str, Any] = {"log": entry.log} | ({"obs": entry.obs} if entry.obs else {})
        source |= {"columns": entry.columns} if entry.columns else {}
        source |= entry.model_dump(include={"problem", "settings"}) if entry.problem else {}
        environment = {
            "env_id",
            "env_kwargs",
            "time_limit",
            *(key for key in ("wrappers", "env_copies") if getattr(entry, key)),
        }
        return {
            "kind": entry.kind,
            "own": entry.policy.model_dump(include=own) | source | {"digests": self._digests[task]},
            "environment": entry.model_dump(include=environment),
            "recipe": entry.policy.model_dump(exclude=own | unused) | {"seed": entry.policy.seed + number},
        }

    def policy_arguments(self, name: str) -> dict[str, Any]:
        task, number = self.policies[name]
        # Less the build, as in 2.13.0+cpu, since every build trains policies on the CPU.
        versions = {each: metadata.version(each).partition("+")[0] for each in self.tasks[task].packages}
        return {"task": task, "settings": self.policy(task, number), "versions": versions}

    def collection_arguments(self, name: str) -> dict[str, Any]:
        source, number = self.trajectories[name]
        entry = self.tasks[source.task].config
        sizes = entry.model_dump(include={"held_out_steps", "held_out_episodes", "held_out_budget"})
        sizes |= {"path_steps": self.path_steps(source.task), "tail": self.tail}
        sizes |= {"stochastic": source.stochastic, "seed": entry.collection_seed + number}
        sizes |= self.tasks[source.task].truth_settings(source.stochastic, self.gammas(source.task, source.stochastic))
        return {"task": source.task, "collection": sizes}

    def td_arguments(self, name: str) -> dict[str, Any]:
        job = self.jobs[name]
        search = job.search and {key: getattr(job.search, key) for key in ("experiment", "design", "repeats")}
        settings = [each.flat() for each in job.settings]
        return {"label": name, "settings": settings, "search": search, "engine": self.study.engine}
