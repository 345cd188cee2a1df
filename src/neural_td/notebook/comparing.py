"""Run a study in this process, with the scripts that the workflow's rules run, into a temporary folder."""

import tempfile
import warnings
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from neural_td.analysis import truth
from neural_td.analysis.wording import listed
from neural_td.config import load_config, merged_configs
from neural_td.digests import module_files
from neural_td.engines import choose_engine
from neural_td.engines.gpu_slots import make_jax_share_memory
from neural_td.errors import DataError, DataWarning, as_data_errors
from neural_td.experiments import catalog
from neural_td.methods.rule import forget_compiled_rules
from neural_td.notebook.earlier_data import changed_since, collection_needed, merged_with_data
from neural_td.notebook.stages import Stages, run_script
from neural_td.notebook.studies import Study, load_study
from neural_td.pipeline.integrity import recorded_inputs
from neural_td.pipeline.records import PROVENANCE, write_records
from neural_td.pipeline.store import entry_of, link_to
from neural_td.study.checks import check_arm, check_device, check_metrics, check_task
from neural_td.study.plan import Plan
from neural_td.user_code import given
from neural_td.watching import watching

_OTHER_CHAPTERS = {"long_runs": False, "robustness": False, "theory": False}


class _TemporaryStudy(Study):
    """A study whose folder lasts as long as this object does. It is drawn only when it is saved."""

    def __init__(self, plan: Plan, data: Study | None, classes: Mapping[str, Any]) -> None:
        self._plan, self._data, self._scratch = plan, data, tempfile.TemporaryDirectory()  # its links lead to `data`
        self._folder = Path(self._scratch.name, "study").resolve()
        self._stages, self._script = Stages(plan, self._folder), partial(run_script, self._folder)
        with as_data_errors():
            self._stages.write_config()
            super().__init__(self._folder)
            check_device(plan, classes)
            check_metrics(plan)
            remarks = [line for arm in plan.study.all_arms for line in check_arm(plan, arm, classes)]
            self._borrow(data) if data else self._collect()
            self._learn(classes)
        for warning in remarks + truth.warnings(self.runs):
            warnings.warn(warning.removeprefix("Warning, "), DataWarning, stacklevel=3)

    def _collect(self) -> None:
        """Try the tasks, and then make their policies and trajectories."""
        plan, folder, store = self._plan, self._folder, self._folder.with_name("_store")
        for task in dict.fromkeys(task for task, _ in plan.policies.values()):
            for line in check_task(plan, task):
                if line.startswith("Warning"):
                    warnings.warn(line.removeprefix("Warning, "), DataWarning, stacklevel=4)
        for name, (task, _) in plan.policies.items():
            link = f"policies/{name}.json"
            arguments = plan.policy_arguments(name) | {"store": store, "link": folder / link}
            self._script(plan.tasks[task].policy_script, [link], **arguments)
        for name in plan.trajectories:
            self._collect_one(name, plan.collection_arguments(name))

    def _collect_one(self, name: str, arguments: dict[str, Any]) -> None:
        link, policy = f"trajectories/{name}.json", self._folder / "policies" / f"{name.partition('/')[0]}.json"
        paths = {"store": self._folder.with_name("_store"), "link": self._folder / link, "policy": policy}
        task = self._plan.tasks[arguments["task"]]
        with watching() as watch:
            watch.add_files(file for files in task.input_files.values() for file in files)
        self._script(task.data_script, [link], **arguments, **paths)

    def _borrow(self, data: Study) -> None:
        """Link to an earlier study's policies and trajectories. Trajectories that fall short are collected again."""
        plan, earlier = self._plan, data._data_folder
        links = [f"trajectories/{name}.json" for name in plan.trajectories]
        for link in [*links, *(f"policies/{name}.json" for name in plan.policies)]:
            link_to(entry_of(earlier / link), self._folder / link)
            inputs = recorded_inputs(earlier, link) if link in links else {}
            write_records(self._folder, [self._folder / link], {"inputs": inputs})
        collections, changed_files = {}, set()
        for link, (name, (source, _)) in zip(links, plan.trajectories.items(), strict=True):
            changed = changed_since(earlier, link)
            collections[name] = collection_needed(plan, source, entry_of(earlier / link), is_stale=bool(changed))
            changed_files.update(changed)
        if changed_files:
            remark = (
                f"{listed(sorted(changed_files))} changed after the data were collected, so they are collected again."
            )
            warnings.warn(remark, DataWarning, stacklevel=4)
        for name, collection in collections.items():
            if collection:
                self._collect_one(name, {"task": plan.trajectories[name][0].task, "collection": collection})

    def _learn(self, classes: Mapping[str, Any]) -> None:
        """Run the TD jobs, and make the tables."""
        plan, folder = self._plan, self._folder
        with watching() as watch:
            watch.add_files(_source_files(plan, classes))
        device = choose_engine(plan.study.engine, plan.study.device)[1]
        place = {"device": device, "gpu_is_optional": plan.study.device == "auto"}
        for name in plan.jobs:
            self._script("td", [f"td/{name}.npz"], **self._stages.td_arguments(name), **place, classes=classes)
        if plan.study.race.enabled:
            self._script("star", [catalog.STAR], design=catalog.EXPERIMENTS["race"].design, out=folder / catalog.STAR)
        self._stages.write_tables()

    def _finish(self) -> None:
        if not (self._folder / PROVENANCE).exists():
            self._stages.write_report()


def _by_name(arms: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Write the arms as a config has them. Also return the classes, by the names that they got there."""
    written, classes = {}, {}
    for number, (name, arm) in enumerate(arms.items()):
        written[name] = arm = {"method": arm} if callable(arm) or hasattr(arm, "init") else arm
        if isinstance(arm, dict) and hasattr(made := arm.get("method"), "init") and not callable(made):
            example = f'{{"method": {type(made).__name__}, "settings": {{…}}}}'
            raise DataError(f"arms.{name}: give the rule's class and not an instance, as in {example}")
        if isinstance(arm, dict) and callable(method := arm.get("method")):
            reference = f"python{number}:{getattr(method, '__name__', 'method').strip('<>')}"
            written[name], classes[reference] = arm | {"method": reference}, method
    return written, classes


def _with_problems_named(task: Any) -> Any:
    """Write a task as a config has it, if it is a problem's class or a `Chain`, or has one as its `problem`."""
    task = task if task is None or isinstance(task, dict | str) else {"problem": task}
    if isinstance(task, dict) and not isinstance(task.get("problem"), str | None):
        return task | {"problem": given(task["problem"])}
    return task


def _source_files(plan: Plan, classes: Mapping[str, Any]) -> list[Path]:
    """The files of the user's methods. Their modules may have been imported before the watch began."""
    references = [arm.method for arm in plan.study.all_arms.values() if arm.method and ":" in arm.method]
    modules = [
        str(getattr(classes[each], "__module__", "__main__")) if each in classes else each.partition(":")[0]
        for each in references
    ]
    return [file for module in modules if module != "__main__" for file in module_files(module)[-1:]]


def compare(arms: Mapping[str, Any], data: Study | str | PathLike[str] | None = None, **config: Any) -> Study:
    """Run some arms beside the built-in ones, as a study would. It needs no Snakemake, and keeps no files.

    Args:
        arms: Each is a class, which may be a rule, or a dict as under `arms` in a config, whose `method` may be the
            class itself.
        data: An earlier study or its folder. It gives its policies, its data and the settings that you leave out, but
            not its arms or its sweep. With it, `tasks` chooses some of its tasks. Without it, `tasks` are trained and
            collected here.
        **config: Config keys, `sweep` and `race` among them. The other chapters are left out. A task's `problem` may
            be a class or a `Chain` itself, and `network` and each of `metrics` a function.

    Returns:
        The study, as `load_study` gives one. Its `save` writes it as a folder, with figures and LaTeX tables.
    """
    make_jax_share_memory()
    forget_compiled_rules()
    written, classes = _by_name(arms)
    if isinstance(config.get("tasks"), dict):
        config["tasks"] = {name: _with_problems_named(task) for name, task in config["tasks"].items()}
    if callable(config.get("network")):
        config["network"] = given(config["network"])
    if isinstance(config.get("metrics"), dict):
        config["metrics"] = {name: given(each) if callable(each) else each for name, each in config["metrics"].items()}
    data = load_study(data) if isinstance(data, str | PathLike) else data
    with watching():  # from the start, since a user's module may read a file when it is imported
        with as_data_errors():
            config = merged_with_data(data._config, config) if data else config
            config = merged_configs({"study": "python"} | config, _OTHER_CHAPTERS)
            study = load_config(None, [], config | {"arms": written})
            plan = catalog.plan_with_paths(study, classes, data._features if data else None)
        return _TemporaryStudy(plan, data, classes)
