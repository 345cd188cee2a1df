"""Sentences on how a study's arms compare, for studies with a race, a sweep or arms of their own."""

import math
from collections.abc import Iterator
from typing import Any

from neural_td.analysis.results import ALL_TASKS, Results, leading_error
from neural_td.analysis.statistics import LEVEL
from neural_td.analysis.wording import counted, label, listed, number

QUESTION = "Which arm learns the values best?"
_WORDS = {"lower": "better", "higher": "worse", "undecided": "undecided", "tie": "a tie"}
_CLEARLY, _CLOSE, _DIVERGED = "Clearly behind it", "Not told apart from it", "With runs that diverged"
_UNCORRECTED = "Behind it by their own intervals, but not once we correct for comparing every pair"


def times(ratio: float, row: Any) -> str:
    """Write a ratio as "0.5 times", with the 95% interval in its row of a table, if that has one."""
    interval = f" (95% interval {number(row.ci_low, 2)} to {number(row.ci_high, 2)})"
    return f"{number(ratio, 2)} times{interval if math.isfinite(row.ci_low) else ''}"


def _against_baseline(row: Any) -> str:
    """Say how an arm did against its baseline in the short runs, from a row of the pooled comparison."""
    pair = f"In short runs, {row.arm}"
    if row.outcome == "control":
        return f"{pair} has the same settings as {row.baseline}."
    if row.outcome == "untested":
        return f"{pair} against {row.baseline} is not tested, since {row.no_power}."
    if not 0 < row.ratio < math.inf:
        diverged = {0: row.baseline, math.inf: row.arm}.get(row.ratio, "both")
        return f"{pair} has no finite ratio to {row.baseline}, since runs of {diverged} diverged."
    return f"{pair} ends at {times(row.ratio, row)} the {label(row.metric)} of {row.baseline}: {_WORDS[row.outcome]}."


def _race(results: Results) -> Iterator[str]:
    """Say which arm won the race, and how clearly each other arm is behind it."""
    first, *others = results.table("race_ranking.csv", task=ALL_TASKS).itertuples()
    if first.diverged:
        yield "The race has no winner: every arm had runs that diverged."
        return
    flat = f"the {label(first.metric)} of guessing one number for all states"
    lead = f"In the race {first.arm} ends lowest, at {times(first.mean, first)} {flat}"
    if first.mean >= 1:
        yield f"{lead}, so no arm has learned a value function."
        return
    yield f"{lead}."
    parts: dict[str, list[str]] = {title: [] for title in (_CLOSE, _UNCORRECTED, _CLEARLY, _DIVERGED)}
    for row in others:
        if row.diverged:
            parts[_DIVERGED].append(f"{row.arm} ({row.diverged} of {row.runs})")
        else:
            title = _CLEARLY if row.p_corrected < LEVEL else _UNCORRECTED if row.over_first_low > 1 else _CLOSE
            parts[title].append(f"{row.arm} (×{number(row.over_first, 2)})")
    if others:
        yield " ".join(f"{title}: {listed(arms)}." for title, arms in parts.items() if arms)


def _untested(rows: Any) -> str:
    """Say in brackets how many of these comparisons are untested and why, if any is."""
    reasons = rows["no_power"][rows["outcome"] == "untested"]
    return f" ({len(reasons)} untested, since {listed(reasons.unique(), 'or')})" if len(reasons) else ""


def _sweep(results: Results) -> str:
    """Say at how many points of the sweep each arm beats its baseline, and at how many it loses."""
    metric, study = leading_error(results, "sweep"), results.study
    pooled = results.table("pooled_comparison.csv", experiment="sweep", task=ALL_TASKS, metric=metric)
    records = [
        f"{arm} beats {baseline} at {(rows['outcome'] == 'lower').sum()} and loses at "
        f"{(rows['outcome'] == 'higher').sum()}{_untested(rows)}"
        for (arm, baseline), rows in pooled.groupby(["arm", "baseline"], sort=False)
        if arm != baseline and (arm in study.own_arms or not study.own_arms)
    ]
    points = f"The sweep has {counted(pooled['variant'].nunique(), 'point')}"
    return f"{points}. On {label(metric)}, {'; '.join(records)}." if records else f"{points}."


def _at_edge(results: Results) -> list[str]:
    """Name the tuned settings whose best value lay at the edge of what was tried, if any did."""
    runs = results.runs
    tuned = runs[runs["tuned"] & ~runs["variant"].str.startswith("step ×")] if "at_edge" in runs else runs[:0]
    named = [
        f"{arm} ({listed(own['at_edge'].str.split(', ').explode().replace('', None).dropna().unique())}, in "
        f"{(own['at_edge'] != '').sum()} of {counted(len(own), 'run')})"
        for arm, own in tuned.groupby("arm", sort=False)
        if (own["at_edge"] != "").any()
    ]
    return [f"Tuning ended at the edge of what it tried, so these may do better: {listed(named)}."] * bool(named)


def sentences(results: Results) -> list[str]:
    """Summarise the race, the short runs and the sweep. A study that asks only the paper's question gets nothing."""
    study = results.study
    found = list(_race(results)) if study.race.enabled else []
    if study.short_runs:
        wanted = {"experiment": "main", "task": ALL_TASKS, "metric": leading_error(results, "main")}
        for row in results.table("pooled_comparison.csv", **wanted).itertuples():
            if row.arm == row.baseline:
                found.append(f"The short runs have one arm, {row.arm}, and so compare nothing.")
            elif not study.asks_about_decay or {row.arm, row.baseline} & set(study.own_arms):
                found.append(_against_baseline(row))
        final = results.table("final_summary.parquet", experiment="main", metric="value_error")
        if found and len(final) and (final["mean"] >= final["best_constant"]).all():
            found.append("In short runs no arm beats guessing one number for all states.")
    found += [_sweep(results)] if study.sweep else []
    return found + (_at_edge(results) if "trials" in results.designs else [])
