"""Run a study's short runs, sweep and race in this process."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from neural_td.analysis.runs import Finished, curves_table, runs_table
from neural_td.config import StudyConfig, load_config
from neural_td.engines import choose_engine
from neural_td.errors import DataError, DataWarning, StudyError
from neural_td.experiments import catalog
from neural_td.logs.splitting import split_log
from neural_td.notebook.studies import Study
from neural_td.study.checks import check_task
from neural_td.study.job import Runner
from neural_td.study.plan import Plan
from neural_td.tasks.collection import Collection, collect
from neural_td.tasks.environments import Environment
from neural_td.tasks.preparation import prepare_policy, stored_actor

_OTHER_CHAPTERS = {"long_runs": False, "robustness": False, "theory": False}
# These decide the data.
_OF_THE_DATA = ("tasks", "policies", "first_policy")


class _InMemory(Study):
    def __init__(self, config: StudyConfig, folders: dict[tuple[str, int], Path], owner: Any) -> None:
        """`owner` is whatever keeps those folders in being."""
        super().__init__(config, Path())
        self._folders, self._owner = folders, owner

    def _trajectories(self, task: str, policy: int) -> Path:
        if (task, policy) not in self._folders:
            raise DataError(f"there are no data for policy {policy} of {task!r}")
        return self._folders[task, policy]


def _gather(plan: Plan, scratch: Path) -> dict[tuple[str, int], Path]:
    for name in dict.fromkeys(name for name, _ in plan.policies.values()):
        for line in check_task(plan, name):
            if line.startswith("Warning"):
                warnings.warn(line.removeprefix("Warning, "), DataWarning, stacklevel=3)
    folders = {}
    for name, (source, number) in plan.trajectories.items():
        folders[source.task, number] = folder = scratch / name
        folder.mkdir(parents=True)
        task, sizes = plan.tasks[source.task], Collection(**plan.collection(source, number))
        if task.log:
            split_log(Path(task.log), task.obs, sizes, folder)
        else:
            prepare_policy(source.task, settings := plan.policy(source.task, number), folder)
            actor = stored_actor(settings, folder, source.stochastic)
            collect(source.task, Environment(**settings["environment"]), actor, sizes, folder)
    return folders


def _by_name(arms: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arms as a config has them, and the classes by the names that they got there."""
    written, classes = {}, {}
    for number, (name, arm) in enumerate(arms.items()):
        written[name] = arm = {"method": arm} if callable(arm) else arm
        if isinstance(arm, dict) and callable(method := arm.get("method")):
            reference = f"python{number}:{getattr(method, '__name__', 'method').strip('<>')}"
            written[name], classes[reference] = arm | {"method": reference}, method
    return written, classes


def compare(arms: Mapping[str, Any], data: Study | None = None, **config: Any) -> Study:
    """Run these arms beside the built-in ones, as a study would, and write nothing.

    An arm is a class, or a dict as under `arms` in a config, whose `method` may be the class itself. The other
    keywords are config keys. With `data`, an earlier study gives its policies, its data and the settings that you leave
    out, though not its arms or its sweep. Without it, `tasks` are trained and collected here.
    """
    written, classes = _by_name(arms)
    base: dict[str, Any] = {"study": "python"}
    if data is not None:
        for key in set(config) & set(_OF_THE_DATA):
            raise DataError(f"{key} would need other data. Leave out either it or data.")
        base |= {key: value for key, value in data.config.items() if key not in ("study", "baseline", "sweep")}
        base |= {"policies": len(data._config.policy_numbers)}
        for task in base["tasks"].values():
            task |= {key: config[key] for key in ("steps", "log_every") if key in config}
            task["path_steps"] = max(task["path_steps"], 2 * task["steps"])
    try:
        study = load_config(None, [], base | config | _OTHER_CHAPTERS | {"arms": written})
        plan = catalog.plan_of(study)
    except StudyError as error:
        raise DataError(error) from None
    if data is None:
        scratch = tempfile.TemporaryDirectory()
        result = _InMemory(study, _gather(plan, Path(scratch.name)), scratch)
    else:
        used = [(source.task, number) for source, number in plan.trajectories.values()]
        result = _InMemory(study, {each: data._trajectories(*each) for each in used}, data)

    engine, device = choose_engine(study.engine, study.device)
    results = {}
    for name, job in plan.jobs.items():
        folders = {number: result._trajectories(job.source.task, number) for number in job.policies}
        runs = sum(each.run_count for each in job.settings)
        results[name] = Runner(name, folders, engine, device, runs, classes).run(job.settings)
    finished = [Finished(cell, results[cell.job][cell.setting], tuple(study.sweep)) for cell in plan.cells]
    table: pd.DataFrame = runs_table(finished, study)
    result.runs, result.curves = table, curves_table(finished, table)
    return result
