"""The race's scores, and the tasks and pools of tasks over which they are averaged.

Errors are divided by that of the best constant prediction, so that tasks and policies can be averaged. In a score, a
run that diverges or ends above that prediction counts as 1.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neural_td.analysis.divergence import FAILURE_FACTOR, capped
from neural_td.analysis.results import ALL_TASKS, OFF_POLICY, ON_POLICY
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import pooled_columns, ratio_test, strata
from neural_td.core.arrays import Floats
from neural_td.core.metrics import flat_or_one
from neural_td.experiments.race import FINAL, TIME_AVERAGE, WRONG_STEP


def shares(cell: Finished, metric: str) -> Floats:
    """A cell's errors ÷ the best constant prediction's, indexed [seed, checkpoint]. A diverged run's is infinite."""
    flat = flat_or_one(cell.result.constant_errors[metric])[:, None]
    return np.where(cell.diverged_by, np.inf, np.maximum(cell.curve(metric), 1e-300) / flat)


def _capped_shares(cell: Finished, metric: str) -> Floats:
    """The shares as they count in a score: at most 1.

    Where the true values are one constant, as on Baird's star, no method can match that prediction. There a run
    counts as at most `FAILURE_FACTOR` times its error before training.
    """
    own, constant = shares(cell, metric), cell.result.constant_errors[metric]
    constant_is_exact = cell.is_flat | (flat_or_one(constant) != constant)
    caps = np.where(constant_is_exact, np.maximum(1, FAILURE_FACTOR * own[:, 0]), 1)
    return capped(own, caps[:, None])


@dataclass(frozen=True)
class Entrant:
    """One arm's runs on a task or a pool of tasks: a cell at the tuned step for each task, and those at wrong steps."""

    tuned: list[Finished]
    wrong: list[list[Finished]]
    metric: str

    @cached_property
    def curves(self) -> Floats:
        """The shares at the tuned step, indexed [task, seed, checkpoint]."""
        return np.array([shares(each, self.metric) for each in self.tuned])

    @cached_property
    def at_wrong_steps(self) -> Floats:
        """The final shares at the wrong steps, indexed [task, factor, policy]."""
        return np.array([[shares(each, self.metric)[:, -1] for each in own] for own in self.wrong])

    @cached_property
    def capped_curves(self) -> Floats:
        """`curves` as they count in a score."""
        return np.array([_capped_shares(each, self.metric) for each in self.tuned])

    @cached_property
    def logs(self) -> dict[str, Floats]:
        """The logarithm of each score, indexed [task, seed]."""
        wrong = [[_capped_shares(each, self.metric)[:, -1] for each in own] for own in self.wrong]
        return {
            FINAL: np.log(self.capped_curves[..., -1]),
            TIME_AVERAGE: np.log(self.capped_curves[..., 1:].mean(axis=-1)),
            WRONG_STEP: np.log(wrong).mean(axis=1),
        }

    def final_shares(self, question: str) -> Floats:
        """The final shares of the runs behind a score, with no cap. A diverged run's is infinite."""
        return self.at_wrong_steps if question == WRONG_STEP else self.curves[..., -1]

    def diverged(self, question: str) -> int:
        """The number of runs behind a score that diverged."""
        return int(np.isinf(self.final_shares(question)).sum())

    def _policies(self, question: str) -> Any:
        return (self.wrong[0] if question == WRONG_STEP else self.tuned)[0].result.policies

    def rank_key(self, question: str) -> tuple[Any, ...]:
        """Arms with one score, as when none learns, are ranked by divergences and then by uncapped errors."""
        return self.logs[question].mean(), self.diverged(question), np.median(self.final_shares(question))

    def score(self, question: str, name: str = "mean") -> dict[str, Any]:
        """A score's geometric mean as the column `name`, with its interval and counts."""
        return pooled_columns(list(self.logs[question]), self._policies(question), name)

    def over(self, other: "Entrant", question: str) -> dict[str, Any]:
        """Test the ratio of its score to another arm's, paired by seed."""
        return ratio_test(*strata(list(self.logs[question] - other.logs[question]), self._policies(question)))


def fields(cells: list[Finished], metric: str, off_policy: set[str]) -> dict[str, dict[str, Entrant]]:
    """The arms on each task, on all tasks, and on the on-policy and the off-policy ones if there are both."""
    by_task = defaultdict[str, Any](lambda: defaultdict(list))
    for each in cells:
        by_task[each.cell.source.task][each.cell.arm].append(each)
    pools = {ALL_TASKS: list(by_task)}
    if off_policy and set(by_task) - off_policy:
        pools[ON_POLICY] = [task for task in by_task if task not in off_policy]
        pools[OFF_POLICY] = [task for task in by_task if task in off_policy]

    def entrant(arm: str, tasks: list[str]) -> Entrant:
        own = [by_task[task][arm] for task in tasks]
        return Entrant([each[0] for each in own], [each[1:] for each in own], metric)

    pools |= {task: [task] for task in by_task}
    return {name: {arm: entrant(arm, tasks) for arm in by_task[tasks[0]]} for name, tasks in pools.items()}
