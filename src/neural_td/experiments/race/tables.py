"""The tables that rank the race's arms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS, where
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import pooled_columns
from neural_td.core.metrics import leading_error
from neural_td.core.transitions import is_off_policy
from neural_td.experiments.race import FINAL, QUESTIONS, STAR, TIME_AVERAGE, WRONG_STEP, latex
from neural_td.experiments.race.scores import Entrant, fields
from neural_td.experiments.race.settings import settings_columns
from neural_td.experiments.race.verdicts import ball_table, winner
from neural_td.files import read_json
from neural_td.pipeline.records import COPIED, record_path
from neural_td.pipeline.store import entry_of
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.truth import EXACT


def _off_policy_tasks(evidence: Evidence, cells: list[Finished]) -> set[str]:
    def has_ratios(name: str) -> bool:
        entry = entry_of(evidence.folder / "trajectories" / f"{name}.json")
        return is_off_policy(Episodes.load(entry / "training.npz").transitions())

    sources = {each.cell.source for each in cells}
    return {each.task for each in sources if has_ratios(each.trajectories(evidence.study.first_policy))}


def _timed_arms(evidence: Evidence, cells: list[Finished]) -> set[str]:
    """The arms whose CPU times can be compared: those that this study ran itself, if all on one kind of machine."""
    jobs = {job: each.cell.arm for each in cells for job in each.cell.jobs}
    records = {job: read_json(record_path(evidence.folder, f"td/{job}.npz")) for job in jobs}
    machines = {job: str(record["made_by"]["hardware"]) for job, record in records.items() if COPIED not in record}
    return {jobs[job] for job in machines} if len(set(machines.values())) == 1 else set()


def _seconds(entrant: Entrant, timed: set[str]) -> float:
    """The median CPU time of a run."""
    cells = entrant.tuned
    return float(np.median([each.result.seconds for each in cells])) if cells[0].cell.arm in timed else np.nan


def _named(name: str, columns: dict[str, Any]) -> dict[str, Any]:
    """A ratio and its interval, as the columns `name`, `name_low` and `name_high`."""
    return {name: columns["ratio"], f"{name}_low": columns["ci_low"], f"{name}_high": columns["ci_high"]}


def _ranking(arms: dict[str, Entrant], baseline: str, timed: set[str]) -> Iterator[dict[str, Any]]:
    """Rank the arms by final error, and test each against the first. The time average is held to the baseline's."""
    order = sorted(arms, key=lambda arm: arms[arm].rank_key(FINAL))
    for rank, arm in enumerate(order, 1):
        own, final = arms[arm], arms[arm].curves[..., -1]
        test = own.over(arms[order[0]], FINAL)
        # The first was picked from among them all, so the correction is for every pair of arms.
        p_value = np.minimum(1, test["p_value"] * len(order) * (len(order) - 1) / 2)
        yield (
            {"arm": arm, "metric": own.metric, "rank": rank}
            | own.score(FINAL)
            | {"median": np.median(final)}
            | _named("over_first", test)
            | {"p_corrected": p_value, "diverged": own.diverged(FINAL), "runs": final.size}
            | {"failed": (final > own.capped_curves[..., -1]).sum()}
            | _named("time_average", own.score(TIME_AVERAGE, "ratio"))
            | _named("time_average_over_baseline", own.over(arms[baseline], TIME_AVERAGE))
            | _named("wrong_step", own.score(WRONG_STEP, "ratio"))
            | {"wrong_diverged": own.diverged(WRONG_STEP), "wrong_runs": own.at_wrong_steps.size}
            | {"seconds": _seconds(own, timed)}
            | settings_columns(own.tuned)
        )


def _curve(entrant: Entrant, timed: set[str]) -> pd.DataFrame:
    """An arm's learning curve, against steps and CPU time. A run's CPU time is spread evenly over its steps."""
    first = entrant.tuned[0]
    steps = first.cell.setting.objective.checkpoints
    labels = {"step": steps, "seconds": _seconds(entrant, timed) * steps / steps[-1]}
    return pd.DataFrame(labels | pooled_columns(list(np.log(entrant.capped_curves)), first.result.policies, "mean"))


def _wrong_steps(entrant: Entrant) -> Iterator[dict[str, Any]]:
    """Yield the median final error at each multiple of the tuned step size.

    A few diverged runs leave a median finite. Every multiple has each policy's first seed.
    """
    wrong = entrant.at_wrong_steps
    by_factor = {each.cell.setting.tuning.step_factor: wrong[:, at] for at, each in enumerate(entrant.wrong[0])}
    for factor, shares in sorted((by_factor | {1.0: entrant.curves[:, : wrong.shape[2], -1]}).items()):
        yield {"factor": factor, "median": np.median(shares), "diverged": np.isinf(shares).sum(), "runs": shares.size}


def tables(evidence: Evidence) -> Tables:
    cells, study = evidence.of("race"), evidence.study
    metric, timed = leading_error(all(each.result.has_true_values for each in cells)), _timed_arms(evidence, cells)
    found = fields(cells, metric, _off_policy_tasks(evidence, cells))
    entrants = [({"task": task, "arm": arm}, each) for task, arms in found.items() for arm, each in arms.items()]
    ranking = pd.DataFrame(
        {"task": task} | row for task, arms in found.items() for row in _ranking(arms, study.baseline, timed)
    )
    winners = pd.DataFrame({"task": task} | winner(arms, each) for task, arms in found.items() for each in QUESTIONS)
    curves = pd.concat([_curve(each, timed).assign(**labels) for labels, each in entrants], ignore_index=True)
    ball, truth = ball_table(found), evidence.truth("race")
    return evidence.compared(study.baseline, experiment="race", variant="") | {
        "race_ranking.csv": ranking,
        "race_winners.csv": winners,
        "race_ball.csv": ball,
        "race_curves.csv": curves[["task", "arm", *curves.columns[:-2]]],
        "race_steps.csv": pd.DataFrame(labels | row for labels, each in entrants for row in _wrong_steps(each)),
        "race_star.csv": pd.DataFrame(read_json(evidence.folder / STAR)["rows"]).assign(truth=EXACT, truth_error=0.0),
        "race.tex": latex.ranking_latex(where(ranking, task=ALL_TASKS), study, truth)
        + latex.tasks_latex(ranking, study),
        "race_winners.tex": latex.winners_latex(winners, study, truth) + latex.ball_latex(ball, study),
    }
