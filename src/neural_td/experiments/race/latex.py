"""The race's LaTeX tables, under the names that its figures use."""

import math
from typing import Any

import pandas as pd

from neural_td.analysis import latex
from neural_td.analysis.results import ALL_TASKS, POOL_NAMES, arm_name, task_name, where
from neural_td.analysis.wording import decimals, estimate, in_groups
from neural_td.config import StudyConfig
from neural_td.experiments.race import QUESTIONS

_SHARES = "Errors are shares of the best flat prediction's, as geometric means with 95% intervals."
_CAP = "A run that diverges, or ends above that prediction, counts as 1."
_TASKS_ACROSS = 9


def _settings(row: Any) -> str:
    return row.tuned + f". Fixed: {row.fixed}" * bool(row.fixed)


def _final(row: Any) -> str:
    return estimate(row.mean, row) if math.isfinite(row.mean) else "–"  # up to format 3, a divergence left no mean


def _arm(arm: str, study: StudyConfig) -> str:
    return latex.Bold(arm) if arm in study.race.entrants else arm_name(arm)


def ranking_latex(ranking: pd.DataFrame, study: StudyConfig, truth: str, label: str = "race") -> str:
    """The ranking on one task or pool of tasks, with each arm's settings."""
    rows = [
        [
            *(row.rank, _arm(row.arm, study), _final(row), f"{row.diverged}/{row.runs}", decimals(row.time_average)),
            *(decimals(row.wrong_step), f"{row.wrong_diverged}/{row.wrong_runs}", _settings(row)),
        ]
        for row in ranking.itertuples()
    ]
    headings = ["", "Arm", "Final error", "Div.", "Time average", "Wrong steps", "Div.", "Tuned to (median)"]
    task, tasks = ranking["task"].iloc[0], list(study.long_tasks)
    place = task_name(study, task if tasks[1:] else tasks[0])
    place = f"all {len(tasks)} tasks" if place == POOL_NAMES[ALL_TASKS] else place
    cap = _CAP if "failed" in ranking else "At wrong steps, a run counts as at most 1."
    caption = (
        f"The race on {place.lower() if task in POOL_NAMES and tasks[1:] else place}. {_SHARES} {cap} The time average "
        "is over a run. Wrong steps is the mean error at too small and too large step sizes. Div. counts the runs that "
        f"diverged, at the tuned step size and at the wrong ones. {truth}"
    )
    return latex.table(label, ["r", 0.19, "l", "r", 0.065, 0.055, "r", 0.3], headings, rows, caption)


def _with_divergences(row: Any) -> str:
    return f"{decimals(row.mean)} ({row.diverged})" if row.diverged else decimals(row.mean)


def tasks_latex(ranking: pd.DataFrame, study: StudyConfig) -> str:
    """Each arm's final error on each task. With one task, the ranking says it all."""
    if len(study.long_tasks) == 1:
        return ""
    order = where(ranking, task=ALL_TASKS)["arm"]
    cells = {(x.arm, x.task): _with_divergences(x) for x in ranking.itertuples()}
    return "".join(
        latex.table(
            f"race-tasks{part or ''}",
            [0.18, *[0.79 / len(tasks) - 0.012] * len(tasks)],
            ["Arm", *(task_name(study, task) for task in tasks)],
            ([_arm(arm, study), *(cells[arm, task] for task in tasks)] for arm in order),
            f"Final error on each task, as a share of the best flat prediction's. {_CAP} "
            "Brackets hold the number of runs that diverged.",
        )
        for part, tasks in enumerate(in_groups(list(study.long_tasks), _TASKS_ACROSS))
    )


def _without_repeats(table: pd.DataFrame, study: StudyConfig) -> pd.DataFrame:
    """Drop the rows over all tasks if there is only one task."""
    return table[table["task"] != ALL_TASKS] if len(study.long_tasks) == 1 else table


def winners_latex(winners: pd.DataFrame, study: StudyConfig, truth: str) -> str:
    """The first arm on each task and question."""
    rows = [
        [
            *(task_name(study, row.task), QUESTIONS[row.question], _arm(row.arm, study), decimals(row.score)),
            *(f"{estimate(row.ratio, row)} of {arm_name(row.runner_up)}" if row.runner_up else "", row.verdict),
            _settings(row),
        ]
        for row in _without_repeats(winners, study).itertuples()
    ]
    headings = ["Task", "Score", "First", "Error", "÷ the runner-up's", "Verdict", "Tuned to (median)"]
    caption = f"The first arm on each task. A win is clear if it holds against every rival at the 5% level. {_SHARES}"
    return latex.table(
        "race-winners", [0.11, 0.11, 0.13, "r", 0.18, 0.09, 0.22], headings, rows, f"{caption} {_CAP} {truth}"
    )


def ball_latex(ball: pd.DataFrame, study: StudyConfig) -> str:
    """What a ball adds to each method, on each pool of tasks."""
    rows = [
        [task_name(study, task), f"{arm_name(arm)} ÷ {arm_name(bare)}"]
        + [estimate(row.ratio, row) + "*" * (row.outcome in ("lower", "higher")) for row in own.itertuples()]
        for (task, arm, bare), own in where(ball, task=list(POOL_NAMES)).groupby(
            ["task", "arm", "baseline"], sort=False
        )
    ]
    caption = (
        "The error in a ball ÷ the error without one, with 95% intervals. A star marks a difference at the 5% level "
        "after Holm's correction. A run counts as at most the flat prediction's error, even if it diverges."
    )
    headings = ["Tasks", "Arms", *QUESTIONS.values()]
    return latex.table("race-ball", [0.13, 0.28, 0.17, 0.17, 0.17], headings, rows, caption)
