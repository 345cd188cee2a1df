"""The jobs that a study needs, and what each is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from neural_td.config import StudyConfig
from neural_td.config.inputs import feature_count, input_digests, method_file
from neural_td.errors import StudyError
from neural_td.study import costs
from neural_td.study.cells import Cell, Search, Source, policy_name
from neural_td.study.settings import Setting
from neural_td.tasks.episodes import horizon

MAX_JOBS = 5000
MAX_CURVE_ROWS = 5_000_000
MAX_TAIL = 100_000
# Long enough for any γ up to 0.99, so that such studies share their trajectories.
SHORTEST_TAIL = 1000


@dataclass
class TdJob:
    source: Source
    settings: list[Setting] = field(default_factory=list)
    search: str | None = None  # the experiment whose `search.py` goes on from these settings
    repeats: int = 1
    arms: set[str] = field(default_factory=set)

    @property
    def policies(self) -> list[int]:
        return sorted({policy for setting in self.settings for policy in setting.policy_range})


class Plan:
    """`policies` and `trajectories` give, by the name of each file, whose it is and the policy's number."""

    def __init__(self, study: StudyConfig, cells: list[Cell], searches: list[Search]) -> None:
        self.study, self.cells, self.tasks = study, cells, study.all_tasks
        self._digests = {name: input_digests(name, task) for name, task in self.tasks.items()}
        self.features = {name: feature_count(name, task) for name, task in self.tasks.items()}
        self.theory_seeds = study.seeds_of(study.theory) if study.theory.enabled else range(0)
        self.jobs = {each.job: TdJob(each.source, each.settings, each.experiment, each.repeats) for each in searches}
        for cell in cells:
            job = self.jobs.setdefault(cell.job, TdJob(cell.source))
            job.settings.append(cell.setting)
            job.arms.add(cell.arm)
        for job in self.jobs.values():
            job.settings = list(dict.fromkeys(job.settings))
        used = [(job.source, number) for job in self.jobs.values() for number in job.policies]
        self.trajectories = {source.trajectories(number): (source, number) for source, number in used}
        self.policies = {policy_name(source.task, number): (source.task, number) for source, number in used}
        settings = [cell.setting for cell in cells]
        settings += [setting for each in searches for setting in each.settings * each.repeats]
        self.tail = max(SHORTEST_TAIL, *(horizon(each.gamma) for each in settings))
        self.curve_rows = sum(each.seeds * each.checkpoint_count for each in settings)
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
        if self.tail > MAX_TAIL:
            raise StudyError(
                f"gamma: true values would need {self.tail:,} steps past the time limit, and {MAX_TAIL:,} is the "
                "most. Use at most 0.9999."
            )

    def method_files(self, name: str) -> list[Path]:
        """Those of a job's methods."""
        methods = {each.method for each in self.jobs[name].settings}
        return [
            file
            for arm, entry in self.study.own_arms.items()
            if entry.method in methods and (file := method_file(arm, entry))
        ]

    def td_seconds(self, name: str) -> float:
        job = self.jobs[name]
        return job.repeats * costs.cpu_seconds(job.settings) + costs.kernel_seconds(job.settings)

    def td_megabytes(self, name: str, on_gpu: bool = False) -> int:
        job = self.jobs[name]
        return costs.td_megabytes(job.settings, self.entries(job.source.task), on_gpu)

    def path_steps(self, task: str) -> int:
        """A task's policies share its path, but each gets enough for its runs."""
        entry = self.tasks[task]
        needed = max([2 * entry.steps, *(sizes.path_steps for sizes in self.study.long_sizes)])
        return min(entry.path_steps, max(entry.path_steps // len(self.study.policy_numbers), needed))

    def entries(self, task: str) -> int:
        """The numbers in one policy's training states."""
        return self.path_steps(task) * self.features[task]

    def policy(self, task: str, number: int = 0) -> dict[str, Any]:
        """What decides a policy."""
        entry, own = self.tasks[task], {"checkpoint", "vec_normalize", "function"}
        # Keys that release 0.1.0 lacked stand only where they are used, so that its stored policies are still found.
        unused = {"trust_pickle", *(["ceiling"] if entry.policy.ceiling is None else [])}
        log = {"log": entry.log} | ({"obs": entry.obs} if entry.obs else {})
        environment = {"env_id", "env_kwargs", "time_limit", *(["wrappers"] if entry.wrappers else [])}
        return {
            "kind": entry.kind,
            "own": entry.policy.model_dump(include=own) | log | {"digests": self._digests[task]},
            "environment": entry.model_dump(include=environment),
            "recipe": entry.policy.model_dump(exclude=own | unused) | {"seed": entry.policy.seed + number},
        }

    def collection(self, source: Source, number: int) -> dict[str, Any]:
        """What decides a policy's trajectories, besides the policy."""
        entry = self.tasks[source.task]
        sizes = entry.model_dump(include={"held_out_steps", "held_out_episodes"})
        sizes |= {"path_steps": self.path_steps(source.task), "tail": self.tail}
        return sizes | {"stochastic": source.stochastic, "seed": entry.collection_seed + number}
