"""Sentences on how a study's arms compare, for studies with a race, a sweep or arms of their own."""

import math
from typing import Any

from neural_td.analysis.divergence import FAILURE_FACTOR
from neural_td.analysis.results import ALL_TASKS, Results, leading_error
from neural_td.analysis.wording import counted, every_run_failed, failures, label, listed, percent, times
from neural_td.report import race_summary

QUESTION = "Which arm learns the values best?"
_MOST_NAMED = 9
_WORDS = {"lower": "better", "higher": "worse", "undecided": "undecided", "tie": "a tie"}


def about_failures(row: Any) -> str:
    """A sentence, after a space, on the failed runs behind a ratio outside a race. It is empty if there were none."""
    if not failures(row):
        return ""
    return f" {failures(row)}, and a diverged run counts as {FAILURE_FACTOR:g} or more times the other arm's error."


def _against_baseline(row: Any) -> str:
    """Say how an arm did against its baseline in the short runs, from a row of the pooled comparison."""
    pair = f"In short runs, {row.arm}"
    if row.outcome == "control":
        return f"{pair} has the same settings as {row.baseline}."
    if row.outcome == "untested":
        return f"{pair} against {row.baseline} is not tested, since {row.no_power}."
    if every_run_failed(row):
        return f"{pair} has no ratio to {row.baseline}, since {failures(row)}: {_WORDS[row.outcome]}."
    if not 0 < row.ratio < math.inf:
        diverged = {0: row.baseline, math.inf: row.arm}.get(row.ratio, "both")
        return f"{pair} has no finite ratio to {row.baseline}, since runs of {diverged} diverged."
    ratio = f"{times(row.ratio, row)} the {label(row.metric)} of {row.baseline}"
    return f"{pair} ends at {ratio}: {_WORDS[row.outcome]}.{about_failures(row)}"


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
    runs, entrants = results.runs, results.study.race.entrants
    if "at_edge" not in runs:
        return []
    tuned = runs[runs["tuned"] & ~runs["variant"].str.startswith("step ×") & (runs["experiment"] != "classics")]
    share = percent((tuned["at_edge"][~tuned["arm"].isin(entrants)] != "").mean())
    tuned = tuned[tuned["arm"].isin(entrants)] if entrants else tuned
    named = [
        f"{arm} ({listed(own['at_edge'].str.split(', ').explode().replace('', None).dropna().unique())}, in "
        f"{(own['at_edge'] != '').sum()} of {counted(len(own), 'run')})"
        for arm, own in tuned.groupby("arm", sort=False)
        if (own["at_edge"] != "").any()
    ]
    if named and entrants:
        return [f"Tuning ended at the edge of what it tried for {listed(named)}, as in {share} of the rivals' runs."]
    if len(named) > _MOST_NAMED:
        return [f"In {share} of the runs a tuned setting lay at the edge of what was tried; the tables say which."]
    return [f"Tuning ended at the edge of what it tried, so these may do better: {listed(named)}."] * bool(named)


def sentences(results: Results) -> list[str]:
    """Summarise the race, the short runs and the sweep. A study that asks only the paper's question gets nothing."""
    study = results.study
    found = list(race_summary.sentences(results)) if study.race.enabled else []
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
