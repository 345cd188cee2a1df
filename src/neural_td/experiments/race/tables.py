"""The tables that rank the race's arms.

Errors are divided by that of the best constant prediction, so that tasks and policies can be averaged.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis import latex
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS, task_name
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import geometric_interval, ratio_test
from neural_td.analysis.wording import interval, number
from neural_td.config import StudyConfig
from neural_td.core.arrays import Floats
from neural_td.core.metrics import leading_error
from neural_td.experiments.race import STAR
from neural_td.files import read_json
from neural_td.tasks.truth import EXACT


def _by_task_and_arm(cells: list[Finished]) -> dict[tuple[str, str], list[Finished]]:
    """Group cells by task and arm. Each also counts under `ALL_TASKS`."""
    groups = defaultdict(list)
    for each in cells:
        for task in (ALL_TASKS, each.cell.source.task):
            groups[task, each.cell.arm].append(each)
    return groups


def _shares(cell: Finished, metric: str) -> Floats:
    """A cell's errors ÷ the best constant prediction's, indexed [seed, checkpoint]. A diverged run's is infinite.

    Where a constant makes no error, as on Baird's star, they stay in the task's units.
    """
    flat = np.where(cell.result.constant_errors[metric] > 1e-9, cell.result.constant_errors[metric], 1.0)[:, None]
    return np.where(cell.diverged_by, np.inf, np.maximum(cell.curve(metric), 1e-300) / flat)


def _logs(cells: list[Finished], metric: str) -> Floats:
    """The mean logarithm of `_shares` over cells, indexed [policy or seed, checkpoint].

    Tasks share their seeds, so each seed is averaged over them first.
    """
    return cells[0].by_unit(np.mean([np.log(_shares(each, metric)) for each in cells], axis=0))


def _tuned_to(cells: list[Finished]) -> str:
    """The median choice of each tuned setting, with its range."""
    chosen = pd.DataFrame(each for cell in cells for each in cell.result.chosen)
    return "; ".join(
        f"{key} {number(x.median())} ({number(x.min())} to {number(x.max())})" for key, x in chosen.items()
    )


def _ranking(runs: list[Finished], metric: str) -> Iterator[dict[str, Any]]:
    """Rank the arms on each task by final error, and test each against the first.

    An arm with a diverged run has no finite mean, and comes after all that have one.
    """
    groups = _by_task_and_arm(runs)
    for task in dict.fromkeys(task for task, _ in groups):
        arms = {arm: cells for (own, arm), cells in groups.items() if own == task}
        logs = {arm: _logs(cells, metric)[:, -1] for arm, cells in arms.items()}
        shares = {arm: np.concatenate([_shares(each, metric)[:, -1] for each in cells]) for arm, cells in arms.items()}
        order = sorted(arms, key=lambda arm: (np.isinf(shares[arm]).sum(), logs[arm].mean(), np.median(shares[arm])))
        for rank, arm in enumerate(order, 1):
            with np.errstate(invalid="ignore"):
                test = ratio_test(logs[arm] - logs[order[0]])
            # The first was picked from among them all, so the correction is for every pair of arms.
            p_value, cells = np.minimum(1, test["p_value"] * len(order) * (len(order) - 1) / 2), arms[arm]
            yield (
                {"task": task, "arm": arm, "metric": metric, "rank": rank}
                | geometric_interval(np.exp(logs[arm])).columns()
                | {"median": np.median(shares[arm])}
                | {"over_first": test["ratio"], "over_first_low": test["ci_low"], "over_first_high": test["ci_high"]}
                | {"p_corrected": p_value, "diverged": np.isinf(shares[arm]).sum(), "runs": len(shares[arm])}
                | cells[0].counts
                | {"seconds": np.median([each.result.seconds for each in cells]), "tuned_to": _tuned_to(cells)}
            )


def _curves(runs: list[Finished], metric: str) -> Iterator[pd.DataFrame]:
    """Yield each task's and arm's learning curve, against steps and CPU time.

    A run's CPU time is spread evenly over its steps.
    """
    for (task, arm), cells in _by_task_and_arm(runs).items():
        steps = cells[0].cell.setting.objective.checkpoints
        seconds = np.median([each.result.seconds for each in cells]) * steps / steps[-1]
        labels = {"task": task, "arm": arm, "step": steps, "seconds": seconds}
        yield pd.DataFrame(labels | geometric_interval(np.exp(_logs(cells, metric))).columns() | cells[0].counts)


def _wrong_steps(runs: list[Finished], metric: str) -> Iterator[dict[str, Any]]:
    """Yield the median final error at each multiple of the tuned step size.

    A few diverged runs leave a median finite. Every multiple has each policy's first seed.
    """
    for (task, arm), cells in _by_task_and_arm(runs).items():
        by_factor = defaultdict[float, list[float]](list)
        for each in cells:
            first_seeds = _shares(each, metric)[: each.counts["policies"], -1]
            by_factor[each.cell.setting.tuning.step_factor] += first_seeds.tolist()
        for factor, shares in sorted(by_factor.items()):
            counts = {"diverged": np.isinf(shares).sum(), "runs": len(shares)}
            yield {"task": task, "arm": arm, "factor": factor, "median": np.median(shares)} | counts


def _latex(ranking: pd.DataFrame, study: StudyConfig, truth: str) -> str:
    """Write the ranking as a LaTeX table."""
    rows = [
        [
            *(task_name(study, row.task), row.rank, row.arm, number(row.mean), interval(row)),
            *(f"{row.diverged} of {row.runs}", number(row.seconds, 2)),
        ]
        for row in ranking.itertuples()
    ]
    headings = ["Task", "Rank", "Arm", "Error", "95% interval", "Diverged", "CPU seconds"]
    return latex.table("lrlrlrr", headings, rows, f"Final error as a share of the best flat prediction's. {truth}")


def tables(evidence: Evidence) -> Tables:
    runs, study = evidence.of("race"), evidence.study
    reported = [each for each in runs if not each.cell.variant]
    metric = leading_error(all(each.result.has_true_values for each in runs))
    ranking = pd.DataFrame(_ranking(reported, metric))
    return evidence.compared(study.baseline, experiment="race", variant="") | {
        "race_ranking.csv": ranking,
        "race_curves.csv": pd.concat(_curves(reported, metric), ignore_index=True),
        "race_steps.csv": pd.DataFrame(_wrong_steps(runs, metric)),
        "race_star.csv": pd.DataFrame(read_json(evidence.folder / STAR)["rows"]).assign(truth=EXACT, truth_error=0.0),
        "race.tex": _latex(ranking, study, evidence.truth("race")),
    }
