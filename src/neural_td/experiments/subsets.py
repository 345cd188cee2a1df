"""How stable each claim's verdict is: judge it again with a part of the study's own runs left out.

What is left out is each policy in turn. With one policy per task, and on finite chains, it is the seeds. More than
`MOST_SUBSETS` policies or seeds are dealt into that many groups, and each group is left out in turn.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.claims import Claim, judged
from neural_td.analysis.evidence import Evidence
from neural_td.analysis.results import Results, where
from neural_td.core.settings import TUNING_SEED_OFFSET
from neural_td.experiments import catalog, tabulation

MOST_SUBSETS = 5
# An interval takes two units, so one can be left out only of three or more.
_FEWEST_UNITS = 3
NOT_CHECKED = {"did_not_repeat": False, "left_out": "", "subsets": 0, "subsets_agreeing": 0}


def _has_several_policies(runs: pd.DataFrame) -> pd.Series:
    """For each run, whether its experiment has more than one policy per task."""
    return runs.groupby("experiment")["policy"].transform("nunique") > 1


def _groups_of_runs(evidence: Evidence) -> pd.Series:
    """Each run's group. The runs that tune a single policy's settings are in none, which is -1."""
    study, runs = evidence.study, evidence.runs
    by_policy = (runs["policy"] - study.first_policy) % MOST_SUBSETS
    by_seed = ((runs["seed"] - study.first_seed) % MOST_SUBSETS).where(runs["seed"] < TUNING_SEED_OFFSET, -1)
    return by_policy.where(_has_several_policies(runs), by_seed)


def _groups_of_chain_seeds(evidence: Evidence) -> dict[int, int]:
    seeds = evidence.study.seeds_of(evidence.study.theory)
    return {seed: place % MOST_SUBSETS for place, seed in enumerate(seeds)}


def _without(evidence: Evidence, group: int) -> Evidence:
    """The evidence with one group left out. The table of runs has the rows of each cell in turn."""
    kept = (_groups_of_runs(evidence) != group).to_numpy()
    ends = np.cumsum([len(cell.result.policies) for cell in evidence.finished])
    by_cell = zip(evidence.finished, np.split(kept, ends[:-1]), strict=True)
    return replace(
        evidence,
        finished=[cell.of_seeds(own) for cell, own in by_cell if own.any()],
        runs=evidence.runs[kept].reset_index(drop=True),
        chain_seeds_left_out=tuple(seed for seed, own in _groups_of_chain_seeds(evidence).items() if own == group),
    )


def _what_to_leave_out(evidence: Evidence, experiment: str) -> tuple[str, set[int]]:
    """Return "policies" or "seeds", and the groups in which an experiment has runs."""
    has_own_runs = experiment in evidence.runs["experiment"].values
    if catalog.EXPERIMENTS[experiment].chapter == "theory" and not has_own_runs:
        return "seeds", set(_groups_of_chain_seeds(evidence).values())
    rows = where(evidence.runs, experiment=experiment if has_own_runs else "main").index
    unit = "policies" if _has_several_policies(evidence.runs)[rows].any() else "seeds"
    return unit, set(_groups_of_runs(evidence)[rows]) - {-1}


def stability(claims: dict[str, dict[str, Claim]], results: Results, evidence: Evidence) -> dict[str, dict[str, Any]]:
    """Judge each experiment's claims on every subset. Return the further columns of `claims.csv`, by claim."""
    units = {name: _what_to_leave_out(evidence, name) for name in claims}
    checked = {name: groups for name, (_, groups) in units.items() if len(groups) >= _FEWEST_UNITS}
    judgements = defaultdict(list)
    for group in sorted(set().union(*checked.values())):
        subset, names = _without(evidence, group), [name for name in checked if group in checked[name]]
        on_subset = results.with_tables(tabulation.tables_of(names, subset) | {"runs.parquet": subset.runs})
        for key, claim in (each for name in names for each in claims[name].items()):
            judgements[key].append(judged(claim, on_subset))
    columns = {key: NOT_CHECKED for own in claims.values() for key in own}
    for name in checked:
        for key, claim in claims[name].items():
            found = pd.DataFrame(judgements[key])
            agreeing = int((found["verdict"] == judged(claim, results)["verdict"]).sum())
            columns[key] = {
                "did_not_repeat": agreeing < len(found),
                "left_out": units[name][0],
                "subsets": len(found),
                "subsets_agreeing": agreeing,
                "subsets_lowest": found["estimate"].min(),
                "subsets_highest": found["estimate"].max(),
            }
    return columns
