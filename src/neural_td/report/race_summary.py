"""The race's answer in sentences: who learns best, soonest and at wrong step sizes, and what the paper's ball adds."""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import pandas as pd

from neural_td.analysis.results import ALL_TASKS, OFF_POLICY, ON_POLICY, Results, arm_name, where
from neural_td.analysis.statistics import LEVEL, TIE
from neural_td.analysis.wording import counted, estimate, label, listed, number, times
from neural_td.experiments.race import FINAL, TIME_AVERAGE, WRONG_STEP

_LEVEL, _UNCORRECTED, _CLEARLY, _DIVERGED = (
    "Not told apart from it",
    "Behind it by their own intervals, but not once we correct for comparing every pair",
    "Clearly behind it",
    "With runs that diverged",
)
_MOST_NAMED = 6


def _some(names: list[str]) -> str:
    """List names, or the first few and the number of the rest."""
    rest = names[_MOST_NAMED - 1 :]
    return listed([*names[: _MOST_NAMED - 1], f"{len(rest)} more"] if rest[1:] else names)


def _has_no_mean(row: Any) -> bool:
    """Up to format 3, an arm with a diverged run had no mean error."""
    return math.isinf(row.mean)


def _divergences(row: Any) -> str:
    return f"{arm_name(row.arm)} ({row.diverged} of {row.runs})"


def _ranking(ranking: pd.DataFrame) -> Iterator[str]:
    """Say which arm ends lowest, and how clearly each other arm is behind it."""
    first, *others = ranking.itertuples()
    if _has_no_mean(first):
        yield "The race has no winner: every arm had runs that diverged."
        return
    flat = f"the {label(first.metric)} of guessing one number for all states"
    tied = [row for row in others if not _has_no_mean(row) and row.over_first < 1 + TIE]
    names = _some([arm_name(row.arm) for row in (first, *tied)])
    place = "end lowest, within 1% of each other" if tied else "ends lowest"
    lead = f"In the race {names} {place}, at {times(first.mean, first)} {flat}"
    if first.mean >= 1:
        yield f"{lead}, so no arm has learned a value function."
        return
    yield f"{lead}."
    parts: dict[str, list[str]] = {title: [] for title in (_LEVEL, _UNCORRECTED, _CLEARLY, _DIVERGED)}
    for row in others[len(tied) :]:
        if not _has_no_mean(row):
            title = _CLEARLY if row.p_corrected < LEVEL else _UNCORRECTED if row.over_first_low > 1 else _LEVEL
            parts[title].append(f"{arm_name(row.arm)} (×{number(row.over_first, 2 + (row.over_first < 1.1))})")
    parts[_DIVERGED] = [_divergences(row) for row in (first, *others) if row.diverged]
    if any(parts.values()):
        yield " ".join(f"{title}: {_some(arms)}." for title, arms in parts.items() if arms)


def _entrant(results: Results, arm: str) -> str:
    """Say where an entrant stands over all tasks, and on which it comes first."""
    ranking, baseline = results.table("race_ranking.csv", task=ALL_TASKS), results.study.baseline
    row = next(where(ranking, arm=arm).itertuples())
    place = f"{arm} ranks {row.rank} of {len(ranking)}"
    if _has_no_mean(row):
        return f"{place}: {row.diverged} of its {counted(row.runs, 'run')} diverged, so it has no mean error."
    wanted = {"experiment": "race", "task": ALL_TASKS, "arm": arm, "baseline": baseline, "metric": row.metric}
    pooled = next(results.table("pooled_comparison.csv", **wanted).itertuples())
    ratios = [f"{estimate(pooled.ratio, pooled)} times that of {arm_name(baseline)}"]
    if (first := ranking["arm"].iloc[0]) not in (arm, baseline):
        ends = SimpleNamespace(ci_low=row.over_first_low, ci_high=row.over_first_high)
        ratios.append(f"{estimate(row.over_first, ends)} times that of {arm_name(first)}")
    sooner, safer = (int(ranking[score].rank(method="min")[row.Index]) for score in (TIME_AVERAGE, WRONG_STEP))
    standing = (
        f"{place} by final error, {sooner} by time average and {safer} at wrong step sizes. It ends at "
        f"{estimate(row.mean, row)} of the flat prediction's error: {listed(ratios)}."
    )
    if not getattr(row, "failed", 0):
        return standing
    return (
        f"{standing} Of its {counted(row.runs, 'run')}, {row.diverged} diverged and {row.failed - row.diverged} more "
        "ended above that prediction, and each of those counts as 1."
    )


def _first(row: Any) -> str:
    """Name a question's winner, with its verdict."""
    name, runner_up = arm_name(row.arm), arm_name(row.runner_up)
    if row.verdict == "undecided" and row.ratio > 1 - TIE:
        return f"{name} and {runner_up}, within 1% of each other"
    return {
        "no winner": "no arm beats the flat prediction",
        "unopposed": name,
        "tie": f"{name} and {runner_up} tie",
        "undecided": f"{name}, but not clearly",
        "clear": f"{name}, at {estimate(row.ratio, row)} times the error of {runner_up}",
    }[row.verdict]


def _ball(results: Results) -> Iterator[str]:
    """Say what the paper's ball adds to TD(0), on-policy and off."""
    pair = results.table("race_ball.csv", arm="constant", baseline="unprojected")
    pools = {ON_POLICY: "On-policy, the", OFF_POLICY: "Off-policy, the"}
    for pool, opening in (pools if ON_POLICY in set(pair["task"]) else {ALL_TASKS: "The"}).items():
        rows = {row.question: row for row in where(pair, task=pool).itertuples()}
        if rows and all(0 < row.ratio < float("inf") for row in rows.values()):
            final, sooner, wrong = (estimate(rows[x].ratio, rows[x]) for x in (FINAL, TIME_AVERAGE, WRONG_STEP))
            yield (
                f"{opening} paper's ball multiplies TD's final error by {final}, its time average by {sooner}, and its "
                f"error at wrong step sizes by {wrong}."
            )
        elif rows:
            lost = f"{rows[FINAL].baseline_diverged} of {counted(rows[FINAL].runs, 'tuned run')}"
            yield f"{opening} paper's ball has no finite ratio to TD without it, of which {lost} diverged."


def sentences(results: Results) -> Iterator[str]:
    """Answer the race's questions over all tasks. An entry begins with its own methods."""
    entrants = results.study.race.entrants
    yield from (_entrant(results, arm) for arm in entrants)
    yield from _ranking(results.table("race_ranking.csv", task=ALL_TASKS))
    if results.has_table("race_winners.csv") and len(results.study.all_arms) > 1:
        winners = {row.question: row for row in results.table("race_winners.csv", task=ALL_TASKS).itertuples()}
        yield f"Soonest: {_first(winners[TIME_AVERAGE])}. Best at wrong step sizes: {_first(winners[WRONG_STEP])}."
        if not entrants:
            yield from _ball(results)
