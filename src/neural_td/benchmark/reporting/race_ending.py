"""The lines that end a race on the console. The page has these facts too, with the details that are left out here."""

from typing import Any

from neural_td.benchmark.reporting import race_summary
from neural_td.benchmark.reporting.race_names import Names
from neural_td.benchmark.reporting.race_picks import (
    Standing,
    has_neural_critics,
    has_no_mean,
    overall,
    picks,
    verdict_in_words,
)
from neural_td.benchmark.reporting.race_view import VERDICTS, RaceView
from neural_td.report.results import ALL_TASKS
from neural_td.report.wording import aligned, counted, estimate, listed
from neural_td.rules.registry import SHIPPED

_SCORE_HEADING = "Error ÷ constant prediction’s"


def _winner_lines(race: RaceView) -> list[str]:
    """Say which method has the lowest error over all tasks, and how many rivals it beats."""
    first = overall(race, race.arms[0])
    if has_no_mean(first.row) or not first.learns:
        return [race_summary.headline(race, Names(race))]
    winner = f"{race.name(first.arm)} has the lowest error: {first.score} times that of a constant prediction."
    return [winner, first.tally("rival")]


def _pick_row(pick: Standing) -> list[str]:
    race = pick.race
    if not pick.learns:
        return [pick.title, "none learns", "", ""]
    runner_up = "none"
    if pick.rivals:
        verdict = VERDICTS[race.pairs.of(pick.arm, pick.pool)[pick.rivals[0]].outcome]
        runner_up = f"{race.name(pick.rivals[0])}: {verdict}"
    return [pick.title, race.name(pick.arm), pick.score, runner_up]


def _table_of_picks(race: RaceView) -> list[str]:
    """Tabulate the best method for each use, leaving out a row that would repeat the winner's line."""
    shown = [pick for pick in picks(race) if (pick.arm, pick.pool) != (race.arms[0], ALL_TASKS)]
    if not any(pick.learns for pick in shown):
        return []
    best = "Best neural critic" if has_neural_critics(race) else "Best method"
    return aligned([["Use", best, "Error (95% interval)", "Against the runner-up"], *map(_pick_row, shown)])


def _verdict_and_ratio(pair: Any) -> str:
    return f"{verdict_in_words(pair)}, at {estimate(pair.ratio, pair)} times the error"


def _entrant_lines(race: RaceView, arm: str) -> list[str]:
    """Give an entrant's rank, and compare the entrant with the baseline and with the best of its rivals."""
    standing = overall(race, arm)
    if has_no_mean(standing.row):
        return [race_summary.entrant_headline(race, arm, Names(race))]
    rank = f"{race.name(arm)} ranks {standing.row.rank} of {len(race.arms)}"
    lines = [f"{rank}, with {standing.score} times the error of a constant prediction."]

    roles = dict.fromkeys(standing.rivals[:1], "the best rival") | {race.study.baseline: "the baseline"}
    if not set(standing.rivals) <= set(roles):
        lines.append(standing.tally("rival"))
    pairs = race.pairs.of(arm, ALL_TASKS)
    for rival, role in roles.items():
        if rival in pairs:
            lines.append(f"Against {role}, {race.name(rival)}: {_verdict_and_ratio(pairs[rival])}.")
    if standing.row.diverged:
        lines.append(f"{race.name(arm)} diverged in {standing.row.diverged} of {counted(standing.row.runs, 'run')}.")
    return lines


def _table_of_entrants(race: RaceView) -> list[str]:
    """Tabulate several entrants, the best first."""
    rows = [["Method", "Rank", _SCORE_HEADING, "Diverged runs"]]
    for arm, row in race.on().items():
        if arm in race.study.race.entrants:
            rank = f"{row.rank} of {len(race.arms)}"
            rows.append([race.name(arm), rank, estimate(row.mean, row), f"{row.diverged} of {row.runs}"])
    return aligned(rows)


def _best_two_entrants(race: RaceView) -> str:
    """Compare the two best entrants, since their ranks alone do not say whether they differ."""
    first, second, *_ = (arm for arm in race.arms if arm in race.study.race.entrants)
    pair = race.pairs.of(first, ALL_TASKS).get(second)
    if pair is None or has_no_mean(race.on()[second]):
        return ""
    return f"{race.name(first)} against {race.name(second)}: {_verdict_and_ratio(pair)}."


def _sampling_caveat(race: RaceView, arm: str) -> str:
    """Warn if tuning gave an entrant independent samples, since its traces were then switched off.

    A shipped method with traces states its sampling.
    """
    entrant = race.study.all_arms[arm]
    if entrant.sampling or entrant.method in SHIPPED or race.on()[arm].sampling == "markov":
        return ""
    return f"{race.name(arm)} got its rows in random order. If it uses traces, run again with --sampling markov."


def _tuning_caveat(race: RaceView) -> str:
    """Name the methods that a wider search might improve.

    An entrant counts if tuning ended at an edge on any task. In a race without entrants it takes half of the tasks.
    """
    runs = race.tuned_runs
    if "at_edge" not in runs:  # an earlier format
        return ""
    at_edge = runs[runs["at_edge"].fillna("") != ""]
    task_counts = at_edge.groupby("arm", sort=False)["task"].nunique()
    if race.study.race.entrants:
        arms = [arm for arm in race.study.race.entrants if arm in task_counts]
    else:
        arms = [str(arm) for arm, count in task_counts.items() if count >= len(race.tasks) / 2]
    if not arms:
        return ""
    if len(arms) == 1:
        settings = listed(at_edge["at_edge"][at_edge["arm"] == arms[0]].str.split(", ").explode().unique())
        tasks = f"{task_counts[arms[0]]} of {counted(len(race.tasks), 'task')}"
        return f"{race.name(arms[0])} may do better: tuning reached the end of its range for {settings} on {tasks}."
    return f"{len(arms)} methods may do better: tuning reached the end of its range. The report names them."


def lines(race: RaceView) -> list[str]:
    """Give the race's answer. An entry speaks of its entrants, and any other race of its winner and its picks."""
    entrants = race.study.race.entrants
    if len(entrants) == 1:
        answer = [*_entrant_lines(race, entrants[0]), _sampling_caveat(race, entrants[0])]
    elif entrants:
        answer = [*_table_of_entrants(race), _best_two_entrants(race)]
    else:
        answer = [*_winner_lines(race), *_table_of_picks(race)]
    return [line for line in [*answer, _tuning_caveat(race)] if line]
