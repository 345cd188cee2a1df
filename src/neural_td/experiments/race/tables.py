"""The tables that rank the race's arms.

Errors are divided by that of the best constant prediction, so that tasks and policies can be averaged.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis import latex
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS, task_name
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import pooled_columns, ratio_test, strata
from neural_td.analysis.wording import interval, listed, number
from neural_td.config import StudyConfig
from neural_td.core.arrays import Floats
from neural_td.core.metrics import flat_or_one, leading_error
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
    """A cell's errors ÷ the best constant prediction's, indexed [seed, checkpoint]. A diverged run's is infinite."""
    flat = flat_or_one(cell.result.constant_errors[metric])[:, None]
    return np.where(cell.diverged_by, np.inf, np.maximum(cell.curve(metric), 1e-300) / flat)


def _logs(cells: list[Finished], metric: str) -> Floats:
    """The logarithms of `_shares`, indexed [task, seed, checkpoint]."""
    return np.log([_shares(each, metric) for each in cells])


def _time_average(cells: list[Finished], metric: str) -> Floats:
    """The logarithm of the mean share over the checkpoints after the start, indexed [task, seed]."""
    return np.log([_shares(each, metric)[:, 1:].mean(axis=1) for each in cells])


def _named(name: str, columns: dict[str, Any]) -> dict[str, Any]:
    """A ratio and its interval, as the columns `name`, `name_low` and `name_high`."""
    return {name: columns["ratio"], f"{name}_low": columns["ci_low"], f"{name}_high": columns["ci_high"]}


def _tuned_to(cells: list[Finished]) -> str:
    """The median choice of each tuned number, with its range and how often it lay at the edge of what was tried."""
    chosen = pd.DataFrame(each for cell in cells for each in cell.result.chosen)
    edges, parts = Counter(key for cell in cells for each in cell.at_edge for key in each), []
    for key, values in chosen.items():
        if values.dtype.kind in "if":
            flag = f", at the edge in {edges[str(key)]} of {len(values)} runs" * bool(edges[str(key)])
            parts.append(f"{key} {number(values.median())} ({number(values.min())} to {number(values.max())}{flag})")
        else:
            parts.append(f"{key} {listed(values.unique(), 'or')}")
    return "; ".join(parts)


def _ranking(runs: list[Finished], metric: str, baseline: str) -> Iterator[dict[str, Any]]:
    """Rank the arms on each task by final error, and test each against the first.

    An arm with a diverged run has no finite mean, and comes after all that have one. The time average of the error,
    which favours learning soon, is compared with the baseline's.
    """
    groups = _by_task_and_arm(runs)
    for task in dict.fromkeys(task for task, _ in groups):
        arms = {arm: cells for (own, arm), cells in groups.items() if own == task}
        logs = {arm: _logs(cells, metric)[..., -1] for arm, cells in arms.items()}
        shares = {arm: np.concatenate([_shares(each, metric)[:, -1] for each in cells]) for arm, cells in arms.items()}
        order = sorted(arms, key=lambda arm: (np.isinf(shares[arm]).sum(), logs[arm].mean(), np.median(shares[arm])))
        for rank, arm in enumerate(order, 1):
            cells, policies = arms[arm], arms[arm][0].result.policies
            with np.errstate(invalid="ignore"):
                test = ratio_test(*strata(list(logs[arm] - logs[order[0]]), policies))
                average = _time_average(cells, metric)
                sooner = ratio_test(*strata(list(average - _time_average(arms[baseline], metric)), policies))
            # The first was picked from among them all, so the correction is for every pair of arms.
            p_value = np.minimum(1, test["p_value"] * len(order) * (len(order) - 1) / 2)
            yield (
                {"task": task, "arm": arm, "metric": metric, "rank": rank}
                | pooled_columns(list(logs[arm]), policies, "mean")
                | {"median": np.median(shares[arm])}
                | _named("over_first", test)
                | {"p_corrected": p_value, "diverged": np.isinf(shares[arm]).sum(), "runs": len(shares[arm])}
                | _named("time_average", pooled_columns(list(average), policies, "ratio"))
                | _named("time_average_over_baseline", sooner)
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
        yield pd.DataFrame(labels | pooled_columns(list(_logs(cells, metric)), cells[0].result.policies, "mean"))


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
    ranking = pd.DataFrame(_ranking(reported, metric, study.baseline))
    return evidence.compared(study.baseline, experiment="race", variant="") | {
        "race_ranking.csv": ranking,
        "race_curves.csv": pd.concat(_curves(reported, metric), ignore_index=True),
        "race_steps.csv": pd.DataFrame(_wrong_steps(runs, metric)),
        "race_star.csv": pd.DataFrame(read_json(evidence.folder / STAR)["rows"]).assign(truth=EXACT, truth_error=0.0),
        "race.tex": _latex(ranking, study, evidence.truth("race")),
    }
