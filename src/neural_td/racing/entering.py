"""Enter a method in the published race: tune and run it alone, and rank it among the published arms."""

import sys
import warnings
from collections.abc import Container, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from neural_td.analysis.results import arm_name, is_study, stored_config, tasks_named
from neural_td.analysis.wording import counted, listed
from neural_td.config import StudyConfig, on_some_tasks, parse_config
from neural_td.errors import DataWarning, StudyError, as_data_errors
from neural_td.experiments import catalog
from neural_td.files import HOME, PARTIAL, write_text
from neural_td.notebook.stages import Stages
from neural_td.notebook.studies import Study, load_study
from neural_td.pipeline import integrity
from neural_td.pipeline.ownership import LOCK, sole_writer
from neural_td.pipeline.packed import Packed
from neural_td.pipeline.records import PROVENANCE
from neural_td.pipeline.store import force_mark
from neural_td.racing.entrant import reference_to, tried
from neural_td.racing.joining import EarlierEntrant, earlier_entrants, entry_config
from neural_td.racing.workers import run_jobs, workers

PUBLISHED = HOME / "results" / "reference-methods"
MOST_ENTRANTS = 16
_Folder = str | PathLike[str]


def _on_tasks(race: StudyConfig, asked: Sequence[str], others: dict[str, EarlierEntrant]) -> dict[str, Any]:
    """The race's config on the tasks that were asked for, or else on all that the other entrants ran."""
    shared = [task for task in race.tasks if all(task in each.plan.study.tasks for each in others.values())]
    chosen = tasks_named(race, asked) or shared
    if not chosen or not set(chosen) <= set(shared):
        ran = "; ".join(f"{name} ran on {listed(each.plan.study.long_tasks)}" for name, each in others.items())
        raise StudyError(f"the entries must share their tasks, but {ran}.")
    return on_some_tasks(race, chosen) | {"study": "entry", "device": "cpu"}


def _name(given: str | None, reference: str, race: StudyConfig) -> str:
    """The entrant's name, by default its class's."""
    taken = {name.casefold() for arm in race.all_arms for name in (arm, arm_name(arm))}
    if given and given.casefold() in taken:
        raise StudyError(f"the published race has an arm called {given}. Choose another name.")
    usual = reference.rpartition(":")[2].lstrip("_")
    return given or (f"my {usual}" if usual.casefold() in taken else usual)


def _is_empty(out: Path) -> bool:
    return not out.exists() or (out.is_dir() and all(x.match(PARTIAL) or x.name == LOCK for x in out.iterdir()))


def _check_is_for_entries(out: Path) -> None:
    """Refuse a folder that holds anything but an entry. A redrawn one has none of its runs."""
    if not _is_empty(out) and not (
        is_study(out) and stored_config(out).race.data_version and (out / "records").exists()
    ):
        raise StudyError(f"{out} already holds other files. Choose another folder.")


def _check_earlier_entry(
    out: Path, version: str, name: str | None, others: Container[str], tasks: Container[str]
) -> None:
    """Refuse a folder that holds an entry which this one neither goes on with, replaces nor keeps."""
    if _is_empty(out):
        return
    earlier = entry_config(out, version)
    kept = [arm for arm in earlier.race.entrants if arm != name]
    if kept and not all(task in tasks for task in earlier.tasks):
        raise StudyError(f"{out} holds the entry of {listed(kept)} on more tasks than these. Choose another folder.")
    if dropped := [arm for arm in kept if arm not in others]:
        raise StudyError(f"{out} holds the entry of {listed(dropped)}. Choose another folder, or add `--with {out}`.")


def _prepare_folder(stages: Stages, others: dict[str, EarlierEntrant], packed: Packed, published: Path) -> None:
    """Write the config, the published data and runs, and the other entrants' runs. The old report goes."""
    out = stages.folder
    unpacked = catalog.artifacts(catalog.plan_of(stored_config(published), packed.features))
    replaced = [*catalog.artifacts(stages.plan), *unpacked, *catalog.REPORT_FILES]
    integrity.keep_users_work(out, [out / name for name in dict.fromkeys(replaced)])
    for name in catalog.REPORT_FILES:
        (out / name).unlink(missing_ok=True)
    stages.write_config()
    packed.unpack(published, out)
    for name, entrant in others.items():
        entrant.copy_to(out, stages.plan, name)


def _enter(
    method: Any,
    out: Path,
    name: str | None,
    tasks: Sequence[str],
    entries: list[Path],
    cores: int | None,
    published: Path,
    progress: bool,
    arm: dict[str, Any],
) -> None:
    def say(line: str) -> None:
        if progress:
            print(line, file=sys.stderr)

    if not (packed := Packed.of(published)):
        raise StudyError(f"{published} is no published race: it has no race.json.")
    if method is None and (arm or name or not entries):
        raise StudyError("give a method to enter, as module:Class, or else only the entries to put in one table.")
    race, version = stored_config(published), packed.data_version
    reference, classes = reference_to(method) if method is not None else ("", {})
    name = _name(name, reference, race) if reference else None
    others = earlier_entrants(entries, version, [*race.all_arms, name or ""], (out.resolve(), name))
    if len(others) + bool(name) > MOST_ENTRANTS:
        raise StudyError(f"one table holds at most {MOST_ENTRANTS} entrants.")
    config = _on_tasks(race, tasks, others)
    _check_earlier_entry(out, version, name, others, config["tasks"])
    for own, each in others.items():
        if left_out := [task for task in each.plan.study.tasks if task not in config["tasks"]]:
            say(f"This table leaves out {own}'s runs on {listed(left_out)}, as all arms must share their tasks.")
    arms = {own: each.plan.study.all_arms[each.arm].model_dump() for own, each in others.items()}
    with workers(cores) as pool:
        if name:
            say(f"Entering {name} on {counted(len(config['tasks']), 'task')} of the race, version {version}.")
            arguments = parse_config(config), name, arm | {"method": reference}, classes, packed.features
            entrant = pool.submit(tried, *arguments).result()
            for line in entrant.warnings:
                warnings.warn(line.removeprefix("Warning, "), DataWarning, stacklevel=3)
            arms = {name: entrant.arm} | arms
        config["race"] |= {"data_version": version, "entrants": list(arms)}
        plan = catalog.plan_of(parse_config(config | {"arms": config["arms"] | arms}), packed.features)
        stages = Stages(plan, out.resolve())
        if name and classes and (out / PROVENANCE).exists():  # what such a class imports may have changed unseen
            for job in plan.jobs_of(name):
                write_text(force_mark(out / "td" / f"{job}.npz"), "")
        _prepare_folder(stages, others, packed, published)
        if name:
            run_jobs(pool, stages, name, entrant.job | {"device": "cpu"}, progress)
    say("Making the tables, figures and report.")
    stages.write_tables(check_jobs=True)
    stages.write_report()


def race(
    method: Any,
    out: _Folder,
    *,
    name: str | None = None,
    tasks: Sequence[str] = (),
    entries: Sequence[_Folder] = (),
    cores: int | None = None,
    published: _Folder = PUBLISHED,
    progress: bool = True,
    **arm: Any,
) -> Study:
    """Enter a method in the published race. Only that method is tuned and run, on the rows that the others saw.

    Args:
        method: A rule or a class, as itself or as `module:Class`, or the name of a shipped method. With None, the
            `entries` are put in one table, and nothing runs.
        out: The folder to write, which is a study's. After an interruption, the same call goes on there.
        name: The arm's name. The default is the class's.
        tasks: Some of the race's tasks. The default is all, or all that the `entries` share.
        entries: The folders of earlier entries, whose methods are ranked too.
        cores: The number of processes. The default is one for each core.
        published: The folder of another race, as `scripts/publish.py` wrote it.
        progress: Whether to print how far it is.
        **arm: The keys of an arm in a config, such as `settings`, `tune`, `step_size` and `radius`. A list under
            `tune` is searched within the trials that every arm has.

    Returns:
        The study, with the published arms and yours, as `load_study` gives it.
    """
    tasks = [tasks] if isinstance(tasks, str) else tasks
    folders = list(map(Path, [entries] if isinstance(entries, str | PathLike) else entries))
    with as_data_errors():
        _check_is_for_entries(Path(out))
        with sole_writer(Path(out)):
            _enter(method, Path(out), name, tasks, folders, cores, Path(published), progress, arm)
    return load_study(out)
