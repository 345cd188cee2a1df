"""Run one TD job: every seed of some settings, on one task's trajectories."""

from dataclasses import asdict, dataclass, replace
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.activations import ACTIVATIONS
from neural_td.arrays import Floats
from neural_td.artifacts import load_arrays, save_arrays
from neural_td.engines import Problem, run_learners
from neural_td.episodes import Episodes
from neural_td.metrics import METRICS, HeldOut, constant_errors
from neural_td.network import readout_gain
from neural_td.progress import Progress
from neural_td.scaling import InputScaler, ValueScaler
from neural_td.study.settings import Setting
from neural_td.transitions import Transitions

# How each metric grows with the reward scale. Distances and gradients stay in the network's own units.
_POWERS = {"bellman_error": 2, "value_error": 1, "n_error": 2, "running_td_error": 2}

# Settings that agree in these share a `Problem`.
_PROBLEM = attrgetter("gamma", "reward_scale", "center_values", "split", "steps", "log_every")


@dataclass(frozen=True, eq=False)
class Result:
    """What the seeds of one setting gave. Errors are in the task's raw units."""

    curves: Floats  # [seed, checkpoint, metric]
    constant_errors: list[float]
    capped: bool  # a bounded activation cannot reach the true values
    engine: str
    device: str


class TaskData:
    """A task's episodes with scaled inputs."""

    def __init__(self, folder: Path) -> None:
        raw = {split: Episodes.load(folder / f"{split}.npz") for split in ("training", "held_out", "validation")}
        scaler = InputScaler.fit(raw["training"].states)
        self.splits = {
            split: replace(each, states=scaler(each.states), next_states=scaler(each.next_states))
            for split, each in raw.items()
        }

    def problem(self, setting: Setting) -> tuple[Problem, HeldOut, ValueScaler]:
        path, apart, gamma = self.splits["training"], self.splits[setting.split], setting.gamma
        scaler = ValueScaler.fit(path.rewards, path.terminated, gamma, setting.reward_scale, setting.center_values)
        training, unseen = (
            Transitions(e.states, scaler.rewards(e.rewards, e.terminated), e.next_states, e.terminated)
            for e in (path, apart)
        )
        held_out = HeldOut.of(unseen, *map(scaler.values, apart.returns(gamma)))
        return Problem(training, gamma, setting.checkpoints, held_out), held_out, scaler


def run_job(label: str, settings: list[Setting], trajectories: Path, engine: str, device: str) -> dict[Setting, Result]:
    task, results, done = TaskData(trajectories), {}, 0
    progress = Progress(f"TD {label}", sum(setting.seeds for setting in settings), "runs")
    for _, group in groupby(settings, _PROBLEM):
        alike = list(group)  # one stream of learners, so that a GPU can take several settings in one batch
        problem, held_out, _ = task.problem(alike[0])
        learners = (each for s in alike for each in s.learners(held_out.states.shape[1], len(problem.data)))
        outcomes = run_learners(learners, problem, engine, device)
        for setting in alike:
            curves = []
            for outcome in islice(outcomes, setting.seeds):
                curves.append(outcome.curves)
                progress.update(done := done + 1)
            results[setting] = _result(setting, np.array(curves), held_out, engine, device.partition(":")[0])
    return results


def _result(setting: Setting, curves: Floats, held_out: HeldOut, engine: str, device: str) -> Result:
    units = np.array([setting.reward_scale ** _POWERS.get(metric, 0) for metric in METRICS])
    reach = ACTIVATIONS[setting.activation].bound * setting.width**0.5 * readout_gain(setting.scaling, setting.width)
    constants = (constant_errors(held_out, setting.gamma) / units[:3]).tolist()
    return Result(curves / units, constants, bool(reach < np.abs(held_out.values).max()), engine, device)


def save_results(path: Path, results: dict[Setting, Result]) -> None:
    entries: list[dict[str, Any]] = []
    arrays: dict[str, Any] = {}
    for index, (setting, result) in enumerate(results.items()):
        facts = dict(vars(result))
        arrays |= {f"{name}{index}": facts.pop(name) for name in list(facts) if isinstance(facts[name], np.ndarray)}
        entries.append({"setting": asdict(setting), "facts": facts})
    save_arrays(path, {"metrics": METRICS, "entries": entries}, **arrays)


def load_results(path: Path) -> dict[Setting, Result]:
    header, arrays = load_arrays(path)
    return {
        Setting(**entry["setting"]): Result(curves=arrays[f"curves{index}"], **entry["facts"])
        for index, entry in enumerate(header["entries"])
    }
