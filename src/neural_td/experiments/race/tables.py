"""The race's ranking. Errors are shares of the best flat prediction's, so that tasks and policies can be averaged."""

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

_Pools = dict[tuple[str, str], list[Finished]]  # by task and arm


def _pools(cells: list[Finished]) -> _Pools:
    pools: _Pools = defaultdict(list)
    for each in cells:
        pools[ALL_TASKS, each.cell.arm].append(each)
        pools[each.cell.source.task, each.cell.arm].append(each)
    return pools


def _shares(cell: Finished, metric: str) -> Floats:
    """Indexed [seed, checkpoint]. A run that diverged has an infinite error."""
    flat = np.maximum(cell.result.constant_errors[metric], 1e-12)[:, None]
    return np.where(cell.diverged_by, np.inf, np.maximum(cell.curve(metric), 1e-300) / flat)


def _logs(cells: list[Finished], metric: str) -> Floats:
    """Indexed [unit, checkpoint]. Tasks share their seeds, so each seed is averaged over them first."""
    return cells[0].by_unit(np.mean([np.log(_shares(each, metric)) for each in cells], axis=0))


def _geometric(logs: Floats) -> dict[str, Any]:
    return geometric_interval(np.exp(logs)).columns()


def _tuned_to(cells: list[Finished]) -> str:
    """The median choice of each tuned setting, with its range."""
    chosen = pd.DataFrame(each for cell in cells for each in cell.result.chosen)
    return "; ".join(
        f"{key} {number(x.median())} ({number(x.min())} to {number(x.max())})" for key, x in chosen.items()
    )


def _ranking(pools: _Pools, metric: str) -> Iterator[dict[str, Any]]:
    """An arm with a diverged run has no finite mean, and comes after all that have one."""
    for task in dict.fromkeys(task for task, _ in pools):
        arms = {arm: cells for (own, arm), cells in pools.items() if own == task}
        logs = {arm: _logs(cells, metric)[:, -1] for arm, cells in arms.items()}
        shares = {arm: np.concatenate([_shares(each, metric)[:, -1] for each in cells]) for arm, cells in arms.items()}
        order = sorted(arms, key=lambda arm: (np.isinf(shares[arm]).sum(), logs[arm].mean(), np.median(shares[arm])))
        with np.errstate(invalid="ignore"):
            tests = [ratio_test(logs[arm] - logs[order[0]]) for arm in order]
        # The first was picked from among them all, so the correction is for every pair of arms.
        p_values = np.minimum(1, [test["p_value"] * len(order) * (len(order) - 1) / 2 for test in tests])
        for rank, (arm, test) in enumerate(zip(order, tests, strict=True)):
            cells = arms[arm]
            yield (
                {"task": task, "arm": arm, "metric": metric, "rank": rank + 1}
                | _geometric(logs[arm])
                | {"median": np.median(shares[arm])}
                | {"over_first": test["ratio"], "over_first_low": test["ci_low"], "over_first_high": test["ci_high"]}
                | {"p_corrected": p_values[rank], "diverged": np.isinf(shares[arm]).sum(), "runs": len(shares[arm])}
                | cells[0].counts
                | {"seconds": np.median([each.result.seconds for each in cells]), "tuned_to": _tuned_to(cells)}
            )


def _curves(pools: _Pools, metric: str) -> Iterator[pd.DataFrame]:
    """A run's CPU time is shared out evenly over its steps."""
    for (task, arm), cells in pools.items():
        steps = cells[0].cell.setting.objective.checkpoints
        seconds = np.median([each.result.seconds for each in cells]) * steps / steps[-1]
        labels = {"task": task, "arm": arm, "step": steps, "seconds": seconds}
        yield pd.DataFrame(labels | _geometric(_logs(cells, metric)) | cells[0].counts)


def _wrong_steps(pools: _Pools, metric: str) -> Iterator[dict[str, Any]]:
    """Medians, which a few diverged runs leave finite. Every factor has each policy's first seed."""
    for (task, arm), cells in pools.items():
        by_factor = defaultdict[float, list[float]](list)
        for each in cells:
            first_seeds = _shares(each, metric)[: each.counts["policies"], -1]
            by_factor[each.cell.setting.tuning.step_factor] += first_seeds.tolist()
        for factor, shares in sorted(by_factor.items()):
            counts = {"diverged": np.isinf(shares).sum(), "runs": len(shares)}
            yield {"task": task, "arm": arm, "factor": factor, "median": np.median(shares)} | counts


def _latex(ranking: pd.DataFrame, study: StudyConfig) -> str:
    rows = [
        [
            *(task_name(study, row.task), row.rank, row.arm, number(row.mean), interval(row)),
            *(f"{row.diverged} of {row.runs}", number(row.seconds, 2)),
        ]
        for row in ranking.itertuples()
    ]
    headings = ["Task", "Rank", "Arm", "Error", "95% interval", "Diverged", "CPU seconds"]
    return latex.table("lrlrlrr", headings, rows, "Final error as a share of the best flat prediction's.")


def tables(evidence: Evidence) -> Tables:
    runs, study = evidence.of("race"), evidence.study
    reported = [each for each in runs if not each.cell.variant]
    metric = leading_error(all(each.result.has_true_values for each in runs))
    ranking = pd.DataFrame(_ranking(_pools(reported), metric))
    return evidence.compared(study.baseline, experiment="race", variant="") | {
        "race_ranking.csv": ranking,
        "race_curves.csv": pd.concat(_curves(_pools(reported), metric), ignore_index=True),
        "race_steps.csv": pd.DataFrame(_wrong_steps(_pools(runs), metric)),
        "race_star.csv": pd.DataFrame(read_json(evidence.folder / STAR)["rows"]),
        "race.tex": _latex(ranking, study),
    }
