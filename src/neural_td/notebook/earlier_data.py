"""What `compare` takes from the study that is given as `data`: its settings, and its rows if they are enough."""

from pathlib import Path
from typing import Any

from neural_td.analysis.results import tasks_named
from neural_td.config import StudyConfig, merged_configs, on_some_tasks
from neural_td.errors import DataError
from neural_td.files import read_json
from neural_td.inputs import changed_inputs, is_found, working_folder_of
from neural_td.pipeline.integrity import recorded_inputs
from neural_td.pipeline.store import RECORD
from neural_td.study.cells import Source
from neural_td.study.plan import Plan
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.sizes import TEST_SPLITS
from neural_td.tasks.truth import covers, is_published, published_gamma, uses_one_return


def merged_with_data(earlier: StudyConfig, config: dict[str, Any]) -> dict[str, Any]:
    """Fill in the settings that `config` leaves out, at any depth, from an earlier study's."""
    config = dict(config)
    for key in ("policies", "first_policy"):
        if key in config:
            raise DataError(f"{key} would need other data. Leave out either it or data.")
    if (tasks := config.pop("tasks", None)) is None:
        tasks = list(earlier.tasks)
    if isinstance(tasks, dict) or not tasks:
        raise DataError("tasks: with data it is a list that chooses some of their tasks. For others, leave out data.")
    base = on_some_tasks(earlier, tasks_named(earlier, [tasks] if isinstance(tasks, str) else tasks))
    for key in ("study", "baseline", "sweep"):
        del base[key]
    if config.get("network", base["network"]) != base["network"]:
        del base["step_size"], base["scale_inputs"]  # they suited the other network
    base["policies"] = len(earlier.policy_numbers)
    base["figures"]["arms"] = []
    base["race"] |= {"data_version": None, "entrants": []}
    if isinstance(config.get("race"), dict):
        base["race"]["enabled"] = True
        if "gamma" in config["race"]:  # it is meant for every task
            base["race"]["gammas"] = {}
    for task in base["tasks"].values():
        task |= {key: config[key] for key in ("steps", "log_every") if key in config}
        if isinstance(task["steps"], int):
            task["path_steps"] = max(task["path_steps"], 2 * task["steps"])
    return merged_configs(base, config)


def _returns_are_cut_short(entry: Path, tail: int) -> bool:
    """Whether some test episode stopped at the end of its tail. The returns of the others alone are no fair sample."""
    tests = (Episodes.load(entry / f"{split}.npz") for split in TEST_SPLITS)
    return uses_one_return(entry) and any((~each.complete & (each.tail_lengths == tail)).any() for each in tests)


def changed_since(study: Path, link: str) -> list[str]:
    """The user's files behind a study's trajectories that are found, and have changed since those were collected."""
    working_folder = working_folder_of(study)
    changed = changed_inputs(recorded_inputs(study, link), working_folder)
    return [name for name in changed if is_found(name, working_folder)]


def collection_needed(plan: Plan, source: Source, entry: Path, is_stale: bool) -> dict[str, Any] | None:
    """Say with which sizes one policy's trajectories must be collected again, or None if those in `entry` will do.

    The seed stays, so the same states are visited. It raises a `DataError` where there is nothing to collect from.
    """
    record, task = read_json(entry / RECORD), plan.tasks[source.task]
    earlier_sizes, gammas = record["settings"]["collection"], plan.gammas(source.task, source.stochastic)
    rows, rows_needed = record["facts"]["training_steps"], plan.rows_needed(source.task)
    tail_is_short = plan.tail > earlier_sizes["tail"] and _returns_are_cut_short(entry, earlier_sizes["tail"])
    lacks_truth = tail_is_short or not covers(entry, gammas)
    # A log that has given all of its rows has no more.
    lacks_rows = rows < rows_needed and rows >= earlier_sizes["path_steps"]
    if not (lacks_truth or lacks_rows or is_stale):
        return None
    if is_published(entry) and not task.config.problem:
        published = f"the published data of {source.task}"
        if lacks_truth:
            cause = f"gamma: {published} have true values for γ = {published_gamma(entry):g} alone"
        else:
            cause = f"path_steps: these runs call for {rows_needed:,} rows, and {published} have {rows:,}"
        raise DataError(
            f"{cause}. They come without the policies, so no more can be collected. "
            "Leave that task out with tasks=[…], or leave out data."
        )
    sizes = {"path_steps": max(earlier_sizes["path_steps"], rows_needed), "tail": plan.tail}
    return earlier_sizes | sizes | task.truth_settings(source.stochastic, gammas)
