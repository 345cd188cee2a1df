"""`ntd.race`: tune and run one method on the published race's data, and rank it among the published arms."""

import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from neural_td.benchmark import entry_folder
from neural_td.benchmark.checking.findings import Finding, Verdict, messages
from neural_td.benchmark.checking.procedure import check
from neural_td.benchmark.entrant import arguments_of_jobs, check_method, reference_to
from neural_td.benchmark.entry_device import check_asked_device, choose_device
from neural_td.benchmark.entry_size import OwnSize, published_folder, with_rivals
from neural_td.benchmark.joining import EarlierEntrant, earlier_entrants
from neural_td.benchmark.workers import run_jobs, workers
from neural_td.errors import DataWarning, StudyError, as_data_errors
from neural_td.files import read_json
from neural_td.report.results import method_name, stored_config, tasks_named
from neural_td.report.stages.in_process import Stages
from neural_td.report.studies import Study, load_study
from neural_td.report.wording import counted, listed
from neural_td.storage.ownership import sole_writer
from neural_td.storage.packed import Packed
from neural_td.study import catalog
from neural_td.study.config import StudyConfig, on_some_tasks, parse_config
from neural_td.study.published import PublishedData, shipped_race

MOST_ENTRANTS = 16
_Folder = str | PathLike[str]


def _entrant_name(asked: str | None, reference: str, race: StudyConfig) -> str:
    """Return the entrant's name, by default its class's. It must differ from every published arm's."""
    taken = {name.casefold() for arm in race.all_arms for name in (arm, method_name(race, arm))}
    if asked:
        if asked.casefold() in taken:
            raise StudyError(f"the published race has a method called {asked}. Choose another --name.")
        return asked
    class_name = reference.rpartition(":")[2].lstrip("_")
    return f"my {class_name}" if class_name.casefold() in taken else class_name


def _shared_tasks(race: StudyConfig, asked: Sequence[str], others: dict[str, EarlierEntrant]) -> list[str]:
    """Return the tasks that were asked for, or else all that the other entrants share."""
    shared = [task for task in race.tasks if all(task in other.plan.study.tasks for other in others.values())]
    tasks = tasks_named(race, asked) or shared
    if not tasks or not set(tasks) <= set(shared):
        ran = "; ".join(f"{name} ran on {listed(other.plan.study.long_tasks)}" for name, other in others.items())
        raise StudyError(f"the entries must share their tasks, but {ran}. Choose tasks that all of them ran.")
    return tasks


class _Entry:
    """The steps that write one entry's folder. Every check comes before the first write."""

    def __init__(self, out: Path, published: Path, size: OwnSize, progress: bool) -> None:
        packed = Packed.of(published)
        if not packed:
            raise StudyError(
                f"{published} is not a published race: it has no race.json. Give a folder from scripts/publish.py."
            )
        if "tuning_seed" not in read_json(published / "config.json")["config"]:
            raise StudyError(
                f"{published} was tuned by an earlier neural-td, so your method and its rivals would be tuned "
                "differently. Run its study again, and publish the new results."
            )
        self.race = stored_config(published)
        self._size = size.apart_from(self.race)
        self._version = self._size.version(packed.data_version)
        self._packed = packed
        self._published = published
        self._out = out
        self._progress = progress
        self._others: dict[str, EarlierEntrant] = {}
        self._config: dict[str, Any] = {}  # the race's, with this entry's tasks, size and rivals
        self._rivals: list[str] = []
        self._published_runs: list[str] = []

    @cached_property
    def _data(self) -> PublishedData:
        return PublishedData(self._published)

    def _say(self, line: str) -> None:
        if self._progress:
            print(line, file=sys.stderr)

    def join(
        self, entries: list[Path], asked_tasks: Sequence[str], against: Sequence[str], name: str | None, device: str
    ) -> None:
        """Find the earlier entrants, the tasks and the rivals. `name` is that of the new entrant, if there is one."""
        version = self._version
        new_names = [name] if name else []
        taken = [*self.race.all_arms, *new_names]
        self._others = earlier_entrants(entries, version, taken, replaced=(self._out.resolve(), name))
        if len(self._others) + len(new_names) > MOST_ENTRANTS:
            raise StudyError(f"one table holds at most {MOST_ENTRANTS} entered methods. Give fewer --with folders.")
        tasks = _shared_tasks(self.race, asked_tasks, self._others)
        entry_folder.check_nothing_is_lost(self._out, version, name, self._others, tasks)
        for other_name, other in self._others.items():
            left_out = [task for task in other.plan.study.tasks if task not in tasks]
            if left_out:
                self._say(
                    f"This table leaves out {other_name}'s runs on {listed(left_out)}, "
                    "since all methods must be ranked on the same tasks."
                )
        config: dict[str, Any] = on_some_tasks(self.race, tasks) | {"study": "entry", "device": device}
        config["race"] |= self._size.race_keys(self.race)
        self._config = with_rivals(config, self.race, against)
        study = parse_config(self._config)
        self._rivals = list(study.all_arms)
        with_fewer_rows = [task for task in study.long_tasks if study.race_rows(task) < (self._size.rows or 0)]
        if with_fewer_rows:
            rows = study.race_sizes.path_steps
            self._say(f"{listed(with_fewer_rows)} will train on {rows:,} transitions, since no more are published.")

    def stages(self, new_arms: dict[str, Any]) -> Stages:
        """Plan the race with the entrants among its arms. `new_arms` holds the new entrant, if there is one."""
        arms = dict(new_arms)
        for name, other in self._others.items():
            arms[name] = other.plan.study.all_arms[other.arm].model_dump()
        race = self._config["race"] | {"data_version": self._version, "entrants": list(arms)}
        study = parse_config(self._config | {"arms": self._config["arms"] | arms, "race": race})
        return Stages(catalog.plan_of(study, self._packed.features), self._out.resolve())

    def prepare_folder(self, stages: Stages, pool: Executor) -> None:
        """Draw the problems' rows, and give the folder its config, its data and the runs that are made already."""
        self._data.complete(stages.plan, stages.plan.trajectories, pool.map)
        entry_folder.clear(stages)
        entry_folder.link_data(stages, self._data)
        rivals_as_published = [] if self._size.changes else self._rivals
        self._published_runs = entry_folder.copy_published_runs(stages, self._data, rivals_as_published)
        for name, entrant in self._others.items():
            entrant.copy_to(stages.folder, stages.plan, name)

    def _rivals_to_run(self, stages: Stages) -> dict[str, dict[str, Any]]:
        """Return the arguments of each rival's jobs, if the rivals must run again at a size of the user's own."""
        return {name: arguments_of_jobs(stages.plan, name, {}) for name in self._rivals if self._size.changes}

    def combine(self, cores: int | None) -> Stages:
        """Prepare the folder for a table of earlier entrants alone."""
        stages = self.stages(new_arms={})
        with workers(cores, "cpu") as cpu_workers:
            self.prepare_folder(stages, cpu_workers)
            if rivals := self._rivals_to_run(stages):
                on_the_cpu = {name: arguments | {"device": "cpu"} for name, arguments in rivals.items()}
                run_jobs(cpu_workers, stages, on_the_cpu, self._progress)
        return stages

    def _show_findings(self, name: str, probing: Future[dict[str, Finding]]) -> None:
        """Show what `neural-td check` finds. The entry goes on whatever that is."""
        try:
            findings = probing.result()
        except StudyError as error:
            warnings.warn(f"{name} could not be checked for mistakes: {error}", DataWarning, stacklevel=4)
            return
        for verdict, message in messages(findings):
            if verdict in (Verdict.MISTAKE, Verdict.UNDECIDED):
                warnings.warn(f"check of {name}. {message}", DataWarning, stacklevel=4)
            else:
                self._say(f"Check of {name}. {message}")

    def run_entrant(self, name: str, arm: dict[str, Any], classes: dict[str, Any], cores: int | None) -> Stages:
        """Check the new entrant's method, prepare the folder, and tune and run the method."""
        study = parse_config(self._config)
        tasks = counted(len(study.tasks), "task")
        size = f"{self.race.race.size} race" if self.race.race.size else "race"
        self._say(f"Entering {name} on {tasks} of the {size}, version {self._version}.")
        with workers(cores, "cpu") as cpu_workers:
            completing = cpu_workers.submit(check_method, study, name, arm, classes, self._packed.features)
            # `check_method` refuses a method whose runs are not independent.
            probing = cpu_workers.submit(check, study, name, arm, classes, repeats_a_run=False)
            method = completing.result()
            for line in method.warnings:
                warnings.warn(line.removeprefix("Warning, "), DataWarning, stacklevel=3)
            if method.untuned:
                self._say(f"Not tuned: {listed(method.untuned)}. To tune a setting of your class, give it to --tune.")
            device = choose_device(study, name, method)
            self._show_findings(name, probing)

            stages = self.stages({name: method.arm})
            if classes:  # what a notebook's class imports may have changed unseen
                entry_folder.force_jobs_if_finished(stages, name)
            self.prepare_folder(stages, cpu_workers)
            entry_folder.remove_jobs_of_other_devices(stages, name, device)

            place = {"device": device, "gpu_is_optional": study.device == "auto"}
            to_run = {name: method.job_arguments} | self._rivals_to_run(stages)
            arguments = {arm_name: job_arguments | place for arm_name, job_arguments in to_run.items()}
            if device == "cpu":
                run_jobs(cpu_workers, stages, arguments, self._progress)
            else:
                with workers(cores, device) as gpu_workers:
                    run_jobs(gpu_workers, stages, arguments, self._progress)
        return stages

    def write_results(self, stages: Stages) -> None:
        self._say("Making the tables, figures and report.")
        stages.write_tables(check_jobs=True)
        stages.write_report()
        if shipped_race(self._packed.data_version):
            entry_folder.leave_out(stages, self._published_runs)
        else:
            entry_folder.keep_data(stages)


def race(
    method: Any,
    out: _Folder,
    *,
    name: str | None = None,
    size: str | None = None,
    width: int | None = None,
    steps: int | None = None,
    rows: int | None = None,
    against: Sequence[str] = (),
    tasks: Sequence[str] = (),
    entries: Sequence[_Folder] = (),
    cores: int | None = None,
    device: str = "cpu",
    published: _Folder | None = None,
    progress: bool = True,
    **arm: Any,
) -> Study:
    """Enter a method in the published race. Only that method is tuned and run, on the rows that the others saw.

    Args:
        method: A rule or a class, as itself or as `module:Class`, or the name of a shipped method. With None, the
            `entries` are put in one table, and nothing runs.
        out: The folder to write, which is a study's. After an interruption, the same call goes on there.
        name: The arm's name. The default is the class's.
        size: `quick` or `full`. The default is that of the `entries`, or else `quick`.
        width: Another width of the networks. At any size of your own, the rivals are tuned and run again.
        steps: Another budget of transitions that a run reads.
        rows: Another number of training rows. Only the tasks that are problems can have more than were published.
        against: The published methods to rank it among. The default is all.
        tasks: Some of the race's tasks. The default is all, or all that the `entries` share.
        entries: The folders of earlier entries, whose methods are ranked too.
        cores: The number of processes. The default is one for each core.
        device: `cpu`, `cuda`, or `auto`, which takes a GPU if one works. Runs on a GPU get no CPU time, and a method
            that is a class with `learn` always runs on the CPU.
        published: The folder of another race, as `scripts/publish.py` wrote it.
        progress: Whether to print how far it is.
        **arm: The keys of an arm in a config, such as `settings`, `tune`, `fix`, `network` and `radius`. A list
            under `tune` is searched within the trials that every arm has.

    Returns:
        The study, with the published arms and yours, as `load_study` gives it.
    """
    if isinstance(tasks, str):
        tasks = [tasks]
    if isinstance(against, str):
        against = [against]
    if isinstance(entries, str | PathLike):
        entries = [entries]
    folders = [Path(folder) for folder in entries]
    with as_data_errors():
        check_asked_device(device)
        entry_folder.check_is_for_entries(Path(out))
        with sole_writer(Path(out)):
            race_folder = published_folder(size, Path(published) if published else None, folders)
            entry = _Entry(Path(out), race_folder, OwnSize(width, steps, rows), progress)
            if method is None:
                if arm or name or not entries:
                    raise StudyError(
                        "give a method to enter, as in my_rule:Mine. To rank earlier entries alone, give their "
                        "folders with --with, and no options for a method."
                    )
                entry.join(folders, tasks, against, name=None, device="cpu")
                stages = entry.combine(cores)
            else:
                reference, classes = reference_to(method)
                name = _entrant_name(name, reference, entry.race)
                entry.join(folders, tasks, against, name, device)
                stages = entry.run_entrant(name, arm | {"method": reference}, classes, cores)
            entry.write_results(stages)
    return load_study(out)
