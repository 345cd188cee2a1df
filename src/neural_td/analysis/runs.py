"""The per-seed tables: a row per run, and a row per run and checkpoint."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.statistics import by_unit
from neural_td.config import StudyConfig
from neural_td.core.arrays import Flags, Floats
from neural_td.core.metrics import METRICS
from neural_td.engines.outcome import diverged
from neural_td.study.cells import Cell, Search
from neural_td.study.results import Result, load_results
from neural_td.study.settings import Setting

_NOT_OF_A_RUN = (
    *("first_seed", "seeds", "first_policy", "policies", "keep_values"),
    *("tune", "tuning_trials", "step_factor", "timed"),
)


@dataclass(frozen=True)
class Finished:
    """A cell with its result."""

    cell: Cell
    result: Result
    swept_keys: tuple[str, ...] = ()  # the study's

    @property
    def swept(self) -> dict[str, Any]:
        """Its value of each swept key. The study's radius is `base_radius`, since `radius` is the arm's own."""
        own, setting = dict(self.cell.swept), self.cell.setting
        values = {
            key: own.get(key, None if key == "radius" else getattr(setting, key, None)) for key in self.swept_keys
        }
        return {"base_radius" if key == "radius" else key: value for key, value in values.items()}

    @property
    def as_run(self) -> list[Setting]:
        """Each seed's setting, with what tuning chose for it."""
        chosen = self.result.chosen or [{}] * len(self.result.policies)
        return [self.cell.setting.as_run(each) for each in chosen]

    @property
    def labels(self) -> dict[str, Any]:
        cell, setting = self.cell, self.cell.setting
        return {
            "experiment": cell.experiment,
            "variant": cell.variant,
            "task": cell.source.task,
            "depth": setting.depth,
            "width": setting.width,
            "arm": cell.arm,
            "radius": np.nan if setting.radius is None else setting.radius,
        } | self.swept

    def curve(self, metric: str) -> Floats:
        """Indexed [seed, checkpoint]."""
        return self.result.curves[metric]

    def has(self, metric: str) -> bool:
        """A log without returns has no true values, and a method that is a class shows only its predictions."""
        if self.cell.setting.model == "method" and not METRICS[metric].best_constant:
            return False
        return not METRICS[metric].needs_true_values or bool(
            np.isfinite(self.result.constant_errors["value_error"]).all()
        )

    def final(self, metric: str) -> Floats:
        return self.curve(metric)[:, -1]

    @property
    def diverged(self) -> int:
        return int(self.lost[:, -1].sum())

    @property
    def lost(self) -> Flags:
        """Whether each seed has diverged by each checkpoint."""
        return diverged(self.result.curves)

    @property
    def counts(self) -> dict[str, int]:
        return {"seeds": len(self.result.policies), "policies": len(set(self.result.policies.tolist()))}

    def by_unit(self, samples: Floats) -> Floats:
        """From an entry per seed to one per unit of evidence."""
        return by_unit(samples, self.result.policies)


def gather(cells: list[Cell], folder: Path, study: StudyConfig) -> list[Finished]:
    results = {job: load_results(folder / "td" / f"{job}.npz")[0] for job in {cell.job for cell in cells}}
    return [Finished(cell, results[cell.job][cell.setting], tuple(study.sweep)) for cell in cells]


def gather_searches(searches: list[Search], folder: Path, study: StudyConfig) -> list[Finished]:
    finished = []
    for search in searches:
        results, roles = load_results(folder / "td" / f"{search.job}.npz")
        for variant, arm, setting in roles:
            cell = Cell(search.experiment, variant, search.source, arm, setting, search.job)
            finished.append(Finished(cell, results[setting], tuple(study.sweep)))
    return finished


def joined(parts: list[Finished]) -> Finished:
    """One cell from its parts on several policies. It has the first part's setting."""
    results = [each.result for each in parts]

    def by_name(field: str) -> dict[str, Floats]:
        tables = [getattr(each, field) for each in results]
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

    result = replace(
        results[0],
        curves=by_name("curves"),
        constant_errors=by_name("constant_errors"),
        policies=np.concatenate([each.policies for each in results]),
        start_gradients=np.concatenate([each.start_gradients for each in results]),
        capped=any(each.capped for each in results),
    )
    return replace(parts[0], result=result)


def _run_id(*identity: Any) -> int:
    """63 bits of a digest, so that a run keeps its id as its study grows, and shares it with no run of another."""
    return int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:8]) >> 1


def runs_table(finished: list[Finished], study: StudyConfig) -> pd.DataFrame:
    """`policy` is a policy's number in the study, and `policy_seed` the seed of its training."""
    rows: list[dict[str, Any]] = []
    first_seeds = {name: task.policy.seed for name, task in study.all_tasks.items()}
    for each in finished:
        cell, result = each.cell, each.result
        made = {"engine": result.engine, "device": result.device, "capped": result.capped}
        made |= {"stochastic": cell.source.stochastic, "tuned": bool(result.chosen)}
        for index, (seed, setting) in enumerate(zip(cell.setting.seed_range, each.as_run, strict=True)):
            policy = int(result.policies[index])
            run_id = _run_id(
                study.study, cell.experiment, cell.variant, cell.source, cell.arm, setting.alone(seed, policy)
            )
            settings = {key: value for key, value in vars(setting).items() if key not in _NOT_OF_A_RUN}
            own: dict[str, Any] = {
                "policy": policy,
                "policy_seed": first_seeds[cell.source.task] + policy,
                "seed": seed,
            }
            own["status"] = "diverged" if each.lost[index, -1] else "completed"
            final = {metric: each.final(metric)[index] for metric in METRICS}
            final["start_gradient"] = result.start_gradients[index]
            rows.append({"run_id": run_id, "study": study.study} | each.labels | settings | made | own | final)
    return pd.DataFrame(rows).astype({"radius": float, "path_steps": float})


def curves_table(finished: list[Finished], runs: pd.DataFrame) -> pd.DataFrame:
    """`runs` is `runs_table` of `finished`."""
    checkpoints = [each.cell.setting.checkpoints for each in finished for _ in each.cell.setting.seed_range]
    table = runs[["run_id", "study", *finished[0].labels, "policy_seed", "seed"]]
    table = table.iloc[np.repeat(runs.index, list(map(len, checkpoints)))].reset_index(drop=True)
    table["step"] = np.concatenate(checkpoints)
    for metric in METRICS:
        table[metric] = np.concatenate([each.curve(metric).ravel() for each in finished])
    table["diverged"] = np.concatenate([each.lost.ravel() for each in finished])
    return table
