"""The per-seed tables: a row per run, and a row per run and checkpoint."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from neural_td.analysis.divergence import FAILURE_FACTOR
from neural_td.analysis.results import FLAT
from neural_td.analysis.statistics import by_unit, counts
from neural_td.analysis.truth import ROUNDING, at_least_resolution
from neural_td.config import StudyConfig
from neural_td.core.arrays import Flags, Floats
from neural_td.core.metrics import METRICS, leading_error, metric_named
from neural_td.core.settings import PAPERS_NETWORK, RUN_PARTS, Setting
from neural_td.engines.outcome import diverged
from neural_td.methods import method_named
from neural_td.methods.interface import CLASS_ENGINE, measures
from neural_td.study.cells import Cell, Search
from neural_td.study.results import Result, load_results
from neural_td.study.tuning import at_edge, ways_to_tune
from neural_td.tasks.truth import EXACT

# A run has learned if it beats the best constant prediction, or at least cuts its first error to this share.
_LEARNED = 0.9


@dataclass(frozen=True)
class Finished:
    """A cell, which is one arm with one setting on one task, together with the result of its runs.

    `swept_columns` are those of its study.
    """

    cell: Cell
    result: Result
    swept_columns: tuple[str, ...] = ()

    @property
    def as_run(self) -> list[Setting]:
        """Each seed's setting, with what tuning chose for it."""
        return [self.cell.setting.with_choice(each) for each in self.result.chosen or [{}] * len(self.result.policies)]

    @property
    def at_edge(self) -> list[list[str]]:
        """For each seed, the settings that tuning took to the edge of what it tried."""
        method = method_named(self.cell.setting.algorithm.method)
        ranges = {key: how for key, how in ways_to_tune(self.cell.setting, method).items() if isinstance(how, dict)}
        bounds: dict[str, Any] = {key: [each.largest] for key, each in (method.parameters or {}).items()}
        bounds |= {key: [how.get("low"), how.get("high")] for key, how in ranges.items()}
        searches = zip(self.result.chosen, self.result.tunings, strict=False)  # an earlier release kept no trials
        return [at_edge(chosen, each["trials"], bounds) for chosen, each in searches] or [[]] * len(
            self.result.policies
        )

    @property
    def labels(self) -> dict[str, Any]:
        """The columns that identify the cell, and its value of each swept key."""
        cell, known = self.cell, self.cell.setting.flat()
        labels: dict[str, Any] = {"experiment": cell.experiment, "variant": cell.variant, "task": cell.source.task}
        labels |= {"depth": known["depth"], "width": known["width"], "arm": cell.arm}
        labels |= {"radius": np.nan if known["radius"] is None else known["radius"]}
        known |= dict(cell.swept) | {"base_radius": dict(cell.swept).get("radius")}
        return labels | {key: known.get(key) for key in self.swept_columns}

    @property
    def truths(self) -> tuple[Any, Floats]:
        """Each seed's kind of true values, and the error that those can hide."""
        kinds, errors = zip(*self.result.truths or [("", np.nan)] * len(self.result.policies), strict=True)
        return np.array(kinds), np.array(errors, float)

    @property
    def metrics(self) -> list[str]:
        """The metrics that the tables hold of it."""
        linear = self.cell.setting.network.is_linear
        return [name for name, each in METRICS.items() if linear or not each.needs_projection] + list(
            self.cell.setting.objective.metrics
        )

    def curve(self, metric: str) -> Floats:
        """Return a metric's learning curves, indexed [seed, checkpoint], no lower than the true values can resolve."""
        return at_least_resolution(self.result.curves[metric].T, metric, *self.truths).T

    def final(self, metric: str) -> Floats:
        """Return a metric's value at the last checkpoint, for each seed."""
        return self.curve(metric)[:, -1]

    def has(self, metric: str) -> bool:
        """Whether its method measures a metric, and its task has the true values that the metric may need."""
        possible = self.result.has_true_values or not metric_named(metric).needs_true_values
        possible &= not metric_named(metric).needs_projection or bool(np.isfinite(self.result.curves[metric]).any())
        return possible and measures(self.result.engine, metric)

    @property
    def diverged_by(self) -> Flags:
        """Whether each seed has diverged by each checkpoint."""
        return diverged(self.result.curves)

    @property
    def diverged(self) -> int:
        """The number of seeds that diverged."""
        return int(self.diverged_by[:, -1].sum())

    @property
    def is_flat(self) -> Flags:
        """Whether each seed's true values are one constant, so that the constant prediction is all but exact."""
        return self.result.constant_errors["value_error"] < FLAT * self.curve("value_error")[:, 0]

    def of_seeds(self, kept: Flags) -> Self:
        """The cell with only some of its runs."""
        runs = [self.result.of_seed(int(index)) for index in np.flatnonzero(kept)]
        return self if kept.all() else replace(self, result=Result.joined(runs))

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of seeds and of policies."""
        return counts(self.result.policies)

    def by_unit(self, samples: Floats) -> Floats:
        """Average a value per seed into one per independent unit: a policy if there are several, or a seed."""
        return by_unit(samples, self.result.policies)


def gather(cells: list[Cell], searches: list[Search], folder: Path, study: StudyConfig) -> list[Finished]:
    """Load the results of some cells, and then of the cells that some searches made."""
    jobs = {job for each in cells for job in each.jobs} | {each.job for each in searches}
    stored = {job: load_results(folder / "td" / f"{job}.npz") for job in jobs}
    made = [
        Cell(search.experiment, role.variant, search.source, role.arm, role.setting, search.job)
        for search in searches
        for role in stored[search.job][1]
    ]

    def result_of(cell: Cell) -> Result:
        parts = {setting: stored[job][0][setting] for job, setting in cell.jobs.items()}
        if not cell.shared_out:
            return parts[cell.setting]
        by_seed = {
            seed: part.of_seed(i) for own, part in parts.items() for i, seed in enumerate(own.replicates.seed_range)
        }
        return Result.joined([by_seed[seed] for seed in sorted(by_seed)])

    return [Finished(cell, result_of(cell), tuple(study.swept_columns)) for cell in cells + made]


def _run_id(identity: Any) -> int:
    """Hash a run's identity to 63 bits, so that its id is stable as its study grows, and differs between studies."""
    return int.from_bytes(hashlib.sha256(json.dumps(identity).encode()).digest()[:8]) >> 1


def _as_used(setting: Setting, engine: str) -> dict[str, Any]:
    """The columns of a run's settings. Where the run did not use the config's value, they have the one that it did."""
    algorithm, objective = setting.algorithm, setting.objective
    used = setting.flat(*RUN_PARTS) | {"settings": str(algorithm.settings), "metrics": str(objective.metrics)}
    if algorithm.step_schedule == "inverse_sqrt_horizon":
        used["step_size"] = objective.steps**-0.5
    if engine == CLASS_ENGINE:
        used["network"] = PAPERS_NETWORK
    return used


def runs_table(finished: list[Finished], study: StudyConfig) -> pd.DataFrame:
    """Make a row per run. `policy` is a policy's number in the study, and `policy_seed` the seed of its training."""
    rows: list[dict[str, Any]] = []
    first_seeds = {name: task.policy.seed for name, task in study.all_tasks.items()}
    for each in finished:
        cell, result, labels = each.cell, each.result, {"study": study.study} | each.labels
        made = {"engine": result.engine, "device": result.device, "capped": result.capped}
        made |= {"stochastic": cell.source.stochastic, "tuned": bool(result.chosen)}
        made |= {"has_true_values": result.has_true_values, "ignored_ratios": result.ignored_ratios}
        (kinds, hidden), edges = each.truths, each.at_edge
        metric, has_diverged = leading_error(result.has_true_values), each.diverged_by[:, -1]
        goals = np.maximum(_LEARNED * each.curve(metric)[:, 0], result.constant_errors[metric])
        first_errors = np.maximum(each.curve(metric)[:, 0], result.constant_errors[metric])
        blew_up = each.final(metric) > FAILURE_FACTOR ** metric_named(metric).reward_power * first_errors
        is_flat = each.is_flat
        for index, (seed, setting) in enumerate(zip(cell.setting.replicates.seed_range, each.as_run, strict=True)):
            policy = int(result.policies[index])
            run = _as_used(setting, result.engine)
            own: dict[str, Any] = {"policy": policy, "policy_seed": first_seeds[cell.source.task] + policy}
            own["seed"] = seed
            run_id = _run_id([study.study, cell.experiment, cell.variant, cell.source.task, cell.arm, run, own])
            own["status"] = "diverged" if has_diverged[index] else "completed"
            final = each.final(metric)[index]
            own["learned"] = final < goals[index] or (kinds[index] == EXACT and final <= ROUNDING)
            own["blew_up"] = blew_up[index]
            own["flat"] = is_flat[index]
            own["at_edge"] = ", ".join(edges[index])
            own |= {"truth": kinds[index], "truth_error": hidden[index]}
            own |= {name: result.curves[name][index, -1] for name in each.metrics}
            own |= {f"constant_{name}": errors[index] for name, errors in result.constant_errors.items()}
            rows.append(
                {"run_id": run_id} | labels | run | made | own | {"start_gradient": result.start_gradients[index]}
            )
    return pd.DataFrame(rows).astype({"radius": float, "path_steps": float})


def curves_table(finished: list[Finished], runs: pd.DataFrame) -> pd.DataFrame:
    """Make a row per run and checkpoint. `runs` is the `runs_table` of `finished`."""
    checkpoints = [each.cell.setting.objective.checkpoints for each in finished for _ in each.result.policies]
    table = runs[["run_id", "study", *finished[0].labels, "policy_seed", "seed", "truth", "truth_error"]]
    table = table.iloc[np.repeat(runs.index, list(map(len, checkpoints)))].reset_index(drop=True)
    table["step"] = np.concatenate(checkpoints)
    for metric in (name for name in [*METRICS, *finished[0].cell.setting.objective.metrics] if name in runs):
        table[metric] = np.concatenate([each.result.curves[metric].ravel() for each in finished])
    table["diverged"] = np.concatenate([each.diverged_by.ravel() for each in finished])
    return table
