"""The race's verdicts: who wins on each question, and what a ball adds to a method."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.comparison import outcomes
from neural_td.analysis.results import arm_name
from neural_td.analysis.statistics import LEVEL, TIE, holm
from neural_td.analysis.wording import listed
from neural_td.experiments.race import QUESTIONS
from neural_td.experiments.race.scores import Entrant
from neural_td.experiments.race.settings import settings_columns

_RATIO = ("ratio", "ci_low", "ci_high")


def is_ahead(test: dict[str, Any]) -> bool:
    """Whether a paired test puts its first arm ahead, and by more than a tie.

    A winner must pass this against every rival. That takes no correction for their number: a wrong winner would have
    to beat the true one too, and all the rest.
    """
    return test["p_value"] < LEVEL and test["ratio"] <= 1 - TIE


def winner(arms: dict[str, Entrant], question: str) -> dict[str, Any]:
    """The arm with the lowest score, its ratio to the runner-up, and the arms from which it cannot be told apart."""
    first, *rivals = sorted(arms, key=lambda arm: arms[arm].rank_key(question))
    tests = {arm: arms[first].over(arms[arm], question) for arm in rivals}
    level = [arm for arm, test in tests.items() if not is_ahead(test)]
    lead = tests[rivals[0]] if rivals else dict.fromkeys(_RATIO, np.nan)
    score = arms[first].score(question)["mean"]
    verdicts = {
        "no winner": not score < 1,  # no arm beats the constant prediction
        "unopposed": not rivals,
        "tie": lead["ci_low"] >= 1 - TIE and lead["ci_high"] <= 1 + TIE,
        "undecided": bool(level),
        "clear": True,
    }
    return (
        {"question": question, "arm": first, "score": score, "runner_up": rivals[0] if rivals else ""}
        | {key: lead[key] for key in _RATIO}
        | {"diverged": arms[first].diverged(question), "runs": arms[first].final_shares(question).size}
        | {"verdict": next(verdict for verdict, holds in verdicts.items() if holds)}
        | {"level_with": listed(map(arm_name, level))}
        | settings_columns(arms[first].tuned)
    )


def _pairs_by_ball(arms: dict[str, Entrant]) -> Iterator[tuple[str, str]]:
    """Each arm with a ball, and the first arm that is the same but has none."""
    settings = {arm: each.tuned[0].cell.setting for arm, each in arms.items()}
    bare = {
        arm: (replace(each.algorithm, projection="none", radius=None), set(each.tuning.tune) - {"radius"})
        for arm, each in settings.items()
    }
    for arm in (arm for arm in arms if settings[arm].algorithm.ball):
        twins = [other for other in arms if not settings[other].algorithm.ball and bare[other] == bare[arm]]
        yield from ((arm, other) for other in twins[:1])


def ball_table(fields: dict[str, dict[str, Entrant]]) -> pd.DataFrame:
    """Make a row per task, question and pair of arms, with the score in a ball ÷ the score without.

    Holm's correction covers the pairs of one task and question.
    """
    rows = []
    for task, arms in fields.items():
        for question in QUESTIONS:
            for arm, bare in _pairs_by_ball(arms):
                held, free = arms[arm], arms[bare]
                score = held.score(question)
                neither_learns = not (held.logs[question].any() or free.logs[question].any())
                rows.append(
                    {"task": task, "question": question, "arm": arm, "baseline": bare}
                    | held.over(free, question)
                    | {"arm_diverged": held.diverged(question), "baseline_diverged": free.diverged(question)}
                    | {"runs": held.final_shares(question).size, "seeds": score["seeds"], "policies": score["policies"]}
                    | {"no_power": "neither arm learns" if neither_learns else ""}
                )
    labels, counts = ["task", "question", "arm", "baseline"], ["arm_diverged", "baseline_diverged", "runs"]
    table = pd.DataFrame(rows, columns=[*labels, *_RATIO, "p_value", *counts, "seeds", "policies", "no_power"])
    table["p_holm"] = table.groupby(["task", "question"])["p_value"].transform(lambda p: holm(p.to_numpy()))
    table["outcome"] = outcomes(table.assign(measured=True), table["p_holm"], np.zeros(len(table), bool))
    return table
