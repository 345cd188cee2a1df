"""The summary tables: means over seeds with their intervals, which are small enough to publish."""

from pathlib import Path

import numpy as np
import pandas as pd

from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import Interval, geometric_interval, mean_interval
from neural_td.core.arrays import Floats
from neural_td.core.metrics import SURFACE, metric_named
from neural_td.files import read_json
from neural_td.pipeline.store import entry_of
from neural_td.study.cells import Source
from neural_td.study.plan import Plan
from neural_td.tasks.truth import EXACT, load_truth


def _mean(cell: Finished, metric: str, samples: Floats) -> Interval:
    """Average over a cell's seeds. An error is positive, so its mean is geometric and its interval stays above 0."""
    if metric_named(metric).compared:
        return geometric_interval(samples, cell.result.policies)
    return mean_interval(cell.by_unit(samples))


def curve_summary(finished: list[Finished]) -> pd.DataFrame:
    """Make a row per cell, metric and checkpoint. A mean ends where its first seed diverges."""
    parts = []
    for each in finished:
        counts = each.counts | {"diverged": each.diverged_by.sum(axis=0)}
        for metric in each.metrics:
            with np.errstate(over="ignore"):
                found = Interval(*np.array(_mean(each, metric, each.curve(metric)), np.float32))
            columns = {"metric": metric, "step": each.cell.setting.objective.checkpoints}
            parts.append(pd.DataFrame(each.labels | columns | found.columns() | counts))
    return pd.concat(parts, ignore_index=True)


def final_summary(finished: list[Finished]) -> pd.DataFrame:
    """Make a row per cell and metric, at the last step."""
    rows = []
    for each in finished:
        constants = {name: _mean(each, name, x).estimate for name, x in each.result.constant_errors.items()}
        on_surface = each.curve("distance_ratio")[:, 1:] >= SURFACE
        facts = {
            "step_size": float(np.median([setting.algorithm.step_size for setting in each.as_run])),
            "split": each.cell.setting.objective.split,
            **each.counts,
            "diverged": each.diverged,
            "capped": each.result.capped,
            "checkpoints_on_surface": on_surface.mean() if each.has("distance") else np.nan,
        }
        for metric in each.metrics:
            found = _mean(each, metric, each.final(metric)).columns() | {"best_constant": constants.get(metric, np.nan)}
            rows.append(each.labels | {"metric": metric} | found | facts)
    return pd.DataFrame(rows)


def policies_table(plan: Plan, folder: Path) -> pd.DataFrame:
    """Make a row per policy. `coverage` is the share of held-out rows whose return is known."""
    rows, order = [], list(plan.tasks)
    for file, (name, number) in sorted(plan.policies.items(), key=lambda each: (order.index(each[1][0]), each[1][1])):
        task = plan.tasks[name].config
        link = folder / "trajectories" / f"{Source(name, task.stochastic).trajectories(number)}.json"
        gamma = plan.study.gamma if plan.study.gamma in plan.gammas(name) else plan.gammas(name)[0]
        truth, episodes = load_truth(entry_of(link), "held_out", gamma, task.held_out_steps)
        facts = {key: value for key, value in read_json(link)["facts"].items() if key != "initial_weights"}
        coverage = 1.0 if truth.kind == EXACT else facts.get("coverage")  # published data record it
        if coverage is None:
            coverage = np.isfinite(episodes.returns(gamma)[0]).mean()
        facts |= {"coverage": coverage, "truth": truth.kind, "truth_error": truth.error, "test_rows": len(truth.rows)}
        labels = {
            "task": name,
            "policy_seed": task.policy.seed + number,
            "env_id": task.env_id or task.problem or "(log)",
        }
        policy = read_json(folder / "policies" / f"{file}.json")["facts"] | {"threshold": task.policy.threshold}
        if task.stochastic:  # the trajectories have the return of the policy that is evaluated
            policy |= {"greedy_return": policy["mean_return"], "mean_return": np.nan, "return_sd": np.nan}
        rows.append(labels | policy | facts)
    return pd.DataFrame(rows)
