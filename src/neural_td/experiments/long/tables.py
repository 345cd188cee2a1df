"""The tables of the long runs."""

import numpy as np
import pandas as pd

from neural_td.analysis.comparison import pairs, policy_table
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import where
from neural_td.experiments.long.needed import CONSTANT_STEP, LONGER, SEARCH, TUNING
from neural_td.experiments.long.summaries import (
    ERRORS,
    geometric_mean,
    long_runs,
    needed_radii,
    over_policies,
    over_width,
    radius_growth,
    radius_table,
    ratios_table,
)

# A problem's path has no end, so a figure shows this many of its steps.
_SHOWN_STEPS = 100


def _errors_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The final errors of each reported cell, beside those of the best constant prediction.

    `mean` is in the task's units, and so is `best_constant`. A `ball`'s variant is its share of the starting radius.
    """
    rows, keys = [], ["task", "width", "arm", "variant"]
    reported = runs[~runs["variant"].isin([TUNING, SEARCH, LONGER, CONSTANT_STEP])]
    for labels, cell in reported.set_index("policy").groupby(keys, sort=False):
        radius = geometric_mean(cell["radius"].groupby("policy").first())
        facts = {"typical_radius": radius, "diverged": (cell["status"] == "diverged").sum()}
        for metric in ERRORS:
            found = over_policies(cell[metric], "mean") | {"best_constant": geometric_mean(cell[f"constant_{metric}"])}
            rows.append(dict(zip(keys, labels, strict=True)) | {"metric": metric} | found | facts)
    return pd.DataFrame(rows)


def _ratios(wide: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios, by name."""
    error, needed = wide["value_error"], wide["needed"]
    return {
        "error ÷ best constant": error / wide["constant_value_error"],
        "error ÷ narrowest": over_width(error, 0),
        "error ÷ infinite": over_width(error, -1),
        "needed radius ÷ narrowest": over_width(needed, 0),
        "needed radius ÷ infinite": over_width(needed, -1),
        "needed radius for its own goal ÷ narrowest": over_width(wide["own_goal"], 0),
        "needed radius per doubling": radius_growth(needed),
    }


def _longer_ratios(wide: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios as in `_ratios`, for each policy's one seed that also ran for longer."""
    return {
        "with more steps, error ÷ best constant": wide["value_error"] / wide["constant_value_error"],
        "with more steps, error ÷ infinite": over_width(wide["value_error"], -1),
    }


def _episode_table(evidence: Evidence) -> pd.DataFrame:
    """True and learned values along one episode: always the first seed, policy and held-out episode."""
    parts, first_policy = [], evidence.of("long")[0].result.policies[0]
    for each in evidence.of("long"):
        if (
            each.cell.setting.recording.keep_values
            and not each.cell.variant
            and each.result.policies[0] == first_policy
        ):
            episodes, rows, truth = evidence.shown(each)
            numbers = np.searchsorted(np.cumsum(episodes.lengths), rows[: each.result.values.shape[1]], side="right")
            endless = each.cell.source.task in evidence.study.added_problem
            first = slice(len(numbers[:_SHOWN_STEPS]) if endless else np.sum(numbers == numbers[0]))
            values = {"true_value": truth.pop("true_value")[first], "value": each.result.values[0, first]}
            labels = {key: each.labels[key] for key in ("task", "width", "arm")}
            parts.append(pd.DataFrame(labels | {"step": rows[first] - rows[0]} | values | truth))
    return pd.concat(parts, ignore_index=True)


def tables(evidence: Evidence) -> Tables:
    runs, tasks = long_runs(evidence, "long"), evidence.study.long_tasks
    by_seed = needed_radii(runs, evidence.design)
    ratios = [
        ratios_table(by_seed, by_seed, _ratios, tasks),
        ratios_table(by_seed, where(runs, variant=LONGER), _longer_ratios, tasks),
    ]
    finite = where(evidence.runs, experiment="long", variant="", width=evidence.study.long_runs.widths)
    return evidence.compared(experiment="long", variant="") | {
        "long_errors.csv": _errors_table(runs),
        "long_radius.csv": radius_table(by_seed),
        "long_ratios.csv": pd.concat(ratios, ignore_index=True),
        "long_episode.parquet": _episode_table(evidence),
        "policy_ratios.csv": policy_table(pairs(finite, [], "decaying", "constant"), "value_error"),
    }
