"""A study's tables and data, for a notebook."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.comparison import CELL
from neural_td.analysis.results import stored_config, where
from neural_td.analysis.statistics import by_unit, holm, log_ratios, ratio_test
from neural_td.analysis.storage import read_table
from neural_td.config import StudyConfig
from neural_td.config.arms import Arm
from neural_td.config.fields import nearest
from neural_td.core.arrays import Floats
from neural_td.core.metrics import METRICS
from neural_td.core.sampling import schedule
from neural_td.core.transitions import Transitions
from neural_td.errors import DataError
from neural_td.methods.interface import Samples
from neural_td.pipeline.store import entry_of
from neural_td.study.cells import Source, arm_setting
from neural_td.study.data import TaskData


@dataclass(frozen=True, eq=False)
class Data:
    """One policy's data, scaled as the short runs see them. An error in these units ÷ `scale` is in the task's own."""

    training: Samples  # the whole path, in order
    held_out: Transitions
    true_values: Floats  # of `held_out.states`; NaN if the task has none
    weights: Floats  # how much each held-out row counts in an error
    gamma: float
    scale: float


def _known(kind: str, name: Any, known: Any) -> None:
    if name not in (names := list(dict.fromkeys(known))):
        raise DataError(f"there is no {kind} {name!r}; {nearest(name, map(str, names))}")


class Study:
    """`runs` has a row for each run, and `curves` one for each run and checkpoint. `config` is the resolved config."""

    def __init__(self, config: StudyConfig, folder: Path) -> None:
        self._config, self._folder = config, folder

    def __repr__(self) -> str:
        return f"<study {self._config.study}: {len(self.runs):,} runs of {', '.join(self.runs['arm'].unique())}>"

    @property
    def config(self) -> dict[str, Any]:
        return self._config.model_dump()

    def _table(self, name: str) -> pd.DataFrame:
        if not (path := self._folder / "tables" / name).exists():
            raise DataError(f"{path} is missing. A published study leaves out the curves, and running it makes them.")
        table = read_table(path)
        return table if "study" in table else table.assign(study=self._config.study)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self._table("runs.parquet")

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._table("curves.parquet")

    def compare(
        self, arm: str, baseline: str | None = None, metric: str = "value_error", experiment: str | None = None
    ) -> pd.DataFrame:
        """A row for each cell: the ratio of the two arms' final errors, paired by seed, as in `comparison.csv`.

        `baseline` is the study's unless given, and `experiment` its first, which is usually `main`.
        """
        experiment, baseline = experiment or self._config.chapters[0], baseline or self._config.baseline
        _known("experiment", experiment, self.runs["experiment"])
        _known("metric", metric, (name for name in METRICS if METRICS[name].compared and name in self.runs))
        runs = where(self.runs, experiment=experiment)
        runs = runs if "policy" in runs else runs.assign(policy=0)
        for name in (arm, baseline):
            _known("arm", name, runs["arm"])
            if (done := where(runs, arm=name, status="completed"))[metric].isna().all() and len(done):
                raise DataError(f"{name} has no {metric}")
        both = where(runs, arm=arm).merge(where(runs, arm=baseline), on=[*CELL, "policy", "seed"], suffixes=("", "'"))
        swept = ["base_radius" if key == "radius" else key for key in self._config.sweep]
        rows = []
        for place, cell in both.groupby(CELL, sort=False):
            logs = log_ratios(cell[metric].to_numpy(), cell[f"{metric}'"].to_numpy())
            rows.append(
                dict(zip(CELL, place, strict=True))
                | cell.iloc[0][swept].to_dict()
                | {"arm": arm, "baseline": baseline, "metric": metric}
                | ratio_test(by_unit(logs, cell["policy"].to_numpy()))
                | {"seeds": len(cell), "policies": cell["policy"].nunique()}
                | {"arm_diverged": np.sum(cell["status"] == "diverged")}
                | {"baseline_diverged": np.sum(cell["status'"] == "diverged")}
            )
        table = pd.DataFrame(rows).drop(columns="direction")
        return table.assign(p_holm=holm(table["p_value"].to_numpy()))

    def _trajectories(self, task: str, policy: int) -> Path:
        _known("task", task, self._config.all_tasks)
        name = Source(task, self._config.all_tasks[task].stochastic).trajectories(policy)
        if not (link := self._folder / "trajectories" / f"{name}.json").exists():
            raise DataError(f"{self._folder} holds no data for policy {policy} of {task}: {link} is missing")
        return entry_of(link)

    def data(self, task: str, policy: int | None = None) -> Data:
        """Of the task's first policy, unless another's number is given."""
        folder = self._trajectories(task, self._config.first_policy if policy is None else policy)
        setting = arm_setting(self._config, task, Arm(), 1, 1)
        posed = TaskData(folder).posed(replace(setting, log_every=setting.steps))
        path, apart = posed.problem.data, posed.held_out
        step_sizes = schedule("constant", setting.step_size, setting.steps)(np.arange(len(path)))
        held_out = Transitions(
            apart.states[apart.first], apart.rewards, apart.states[apart.second], 1 - apart.continues
        )
        training = Samples(path, slice(None), posed.ends, step_sizes)
        return Data(training, held_out, apart.values, apart.weights, setting.gamma, posed.scaler.scale)


def load_study(folder: str | PathLike[str]) -> Study:
    """Open a study's folder, such as `results/mine`, of any version."""
    if not Path(folder, "config.json").exists():
        raise DataError(f"{folder} is not a study's folder: it has no config.json")
    return Study(stored_config(Path(folder)), Path(folder).resolve())
