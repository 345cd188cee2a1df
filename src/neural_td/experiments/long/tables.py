"""The tables of the long runs. Means are geometric, since policies differ in the size of their values."""

import math
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS, where
from neural_td.analysis.statistics import counts, geometric_interval, log_slope, variance_split
from neural_td.experiments.long.needed import LONGER, SEARCH, TUNING, bracket, lowest, needed_radius, target_error
from neural_td.pipeline.artifacts import Design

_ERRORS = ("value_error", "offset_error", "shape_error", "bellman_error")


def _geometric_mean(samples: pd.Series) -> Any:
    return geometric_interval(samples.to_numpy()).estimate


def _over_policies(samples: pd.Series, name: str) -> dict[str, Any]:
    """The geometric mean of samples that are indexed by policy, as the column `name`.

    Beside it are its interval, and the variance of the logarithms split between policies and seeds.
    """
    values, policies = samples.to_numpy(), samples.index.get_level_values("policy").to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = variance_split(np.log(values), policies)
    return geometric_interval(values, policies).columns(name) | counts(policies) | spreads


def _runs(evidence: Evidence) -> pd.DataFrame:
    """The long runs' rows of the table of runs, less those that only served for tuning.

    Each gains its first value error, its farthest distance from θ0, and the errors of the best constant prediction.
    """
    cells, runs = evidence.of("long"), where(evidence.runs, experiment="long").copy()
    runs["first_error"] = np.concatenate([each.curve("value_error")[:, 0] for each in cells])
    runs["farthest"] = np.concatenate([each.curve("distance").max(axis=1) for each in cells])
    for metric in _ERRORS:
        runs[f"constant_{metric}"] = np.concatenate([each.result.constant_errors[metric] for each in cells])
    return runs[runs["variant"] != TUNING]


def _errors_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The final errors of each reported cell, beside those of the best constant prediction.

    `mean` is in the task's units, and so is `best_constant`. A `ball`'s variant is its share of the starting radius.
    """
    rows, keys = [], ["task", "width", "arm", "variant"]
    for labels, cell in runs[runs["variant"] != SEARCH].set_index("policy").groupby(keys, sort=False):
        radius = _geometric_mean(cell["radius"].groupby("policy").first())
        facts = {"typical_radius": radius, "diverged": (cell["status"] == "diverged").sum()}
        for metric in _ERRORS:
            found = _over_policies(cell[metric], "mean") | {
                "best_constant": _geometric_mean(cell[f"constant_{metric}"])
            }
            rows.append(dict(zip(keys, labels, strict=True)) | {"metric": metric} | found | facts)
    return pd.DataFrame(rows)


def _needed_radii(runs: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The unprojected run of each task, seed and width, with the radius that it needs.

    `needed` reaches the target that all widths share, and `own_goal` one that is set by this width's best error.
    """
    rows = []
    for _, seed in runs[runs["arm"] != "decaying"].groupby(["task", "seed"], sort=False):
        best = seed[seed["variant"] != SEARCH].groupby("width")["value_error"].agg(lowest)
        constant_error = seed["constant_value_error"].iloc[0]
        target = target_error(best, constant_error, design)
        for width, own in seed.groupby("width"):
            errors = own.dropna(subset="radius").set_index("radius")["value_error"].to_dict()
            run = where(own, arm="unprojected").iloc[0].to_dict()
            low, high = bracket(errors, target)
            run |= {"needed": needed_radius(errors, target), "bracket": high / low if low else math.inf}
            # A ball that holds the whole run changes nothing, which closes the bracket of a width's own best error.
            if run["farthest"] > max(errors):
                errors[run["farthest"]] = run["value_error"]
            rows.append(run | {"own_goal": needed_radius(errors, target_error([best[width]], constant_error, design))})
    return pd.DataFrame(rows)


def _radius_table(by_seed: pd.DataFrame) -> pd.DataFrame:
    """The needed radius of each task and width, with the typical step size and distance of its unprojected runs.

    `widest_bracket` is the largest ratio of the two radii between which a seed's needed radius was found.
    """
    return pd.DataFrame(
        {"task": task, "width": width}
        | _over_policies(own["needed"], "needed_radius")
        | {"widest_bracket": own["bracket"].max(), "smallest": own["needed"].min(), "largest": own["needed"].max()}
        | {name: _geometric_mean(own[name]) for name in ("step_size", "distance")}
        for (task, width), own in by_seed.set_index("policy").groupby(["task", "width"], sort=False)
    )


def _over_width(table: pd.DataFrame, position: int) -> pd.DataFrame:
    """Divide a table that has a column per width by one of them: 0 is the narrowest, and -1 the infinite one."""
    return table.div(table.iloc[:, position], axis=0)


def _ratios(wide: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios, by name.

    Each, like each quantity in `wide`, has a row per seed and a column per width.
    """
    error, needed = wide["value_error"], wide["needed"]
    finite = needed.columns[:-1]
    # As a ratio like the others: the factor by which the needed radius grows when the width doubles.
    growth = needed[finite].apply(lambda radii: 2 ** log_slope(finite, radii), axis=1)
    return {
        "error ÷ best constant": error / wide["constant_value_error"],
        "error ÷ narrowest": _over_width(error, 0),
        "error ÷ infinite": _over_width(error, -1),
        "needed radius ÷ narrowest": _over_width(needed, 0),
        "needed radius ÷ infinite": _over_width(needed, -1),
        "needed radius for its own goal ÷ narrowest": _over_width(wide["own_goal"], 0),
        "needed radius per doubling": growth.to_frame(finite[-1]),
    }


def _longer_ratios(wide: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios as in `_ratios`, for each policy's one seed that also ran for longer."""
    return {
        "with more steps, error ÷ best constant": wide["value_error"] / wide["constant_value_error"],
        "with more steps, error ÷ infinite": _over_width(wide["value_error"], -1),
    }


def _ratios_table(by_seed: pd.DataFrame, runs: pd.DataFrame, ratios_of: Any) -> pd.DataFrame:
    """The geometric mean of each ratio that `ratios_of` takes of `runs`, for each task and over the learned tasks.

    `varies` says that a task's values are not one constant, and `learned` that every seed found its needed radii.
    """
    ratios = {
        task: pd.concat(ratios_of(own.pivot(index=["policy", "seed"], columns="width")), axis=1)
        for task, own in runs.groupby("task", sort=False)
    }
    learned = by_seed["needed"].notna().groupby(by_seed["task"]).all().to_dict()
    varies = (by_seed["constant_value_error"] > by_seed["first_error"] / 1000).groupby(by_seed["task"]).all()
    if counted := [ratios[task] for task in ratios if learned[task]]:
        with np.errstate(divide="ignore"):
            ratios[ALL_TASKS] = np.exp(sum(map(np.log, counted)) / len(counted))
        learned[ALL_TASKS] = True
    return pd.DataFrame(
        {"quantity": quantity, "task": task, "width": width}
        | _over_policies(samples, "ratio")
        | {"varies": varies.get(task, True), "learned": learned[task]}
        for task, table in ratios.items()
        for (quantity, width), samples in table.items()
    )


def _episode_table(evidence: Evidence) -> pd.DataFrame:
    """True and learned values along one episode: always the first seed, policy and held-out episode."""
    parts, first_policy = [], evidence.study.policy_numbers[0]
    for each in evidence.of("long"):
        if (
            each.cell.setting.recording.keep_values
            and not each.cell.variant
            and each.result.policies[0] == first_policy
        ):
            episodes, rows, truth = evidence.shown(each)
            numbers = np.searchsorted(np.cumsum(episodes.lengths), rows[: each.result.values.shape[1]], side="right")
            first = slice(np.sum(numbers == numbers[0]))
            values = {"true_value": truth.pop("true_value")[first], "value": each.result.values[0, first]}
            labels = {key: each.labels[key] for key in ("task", "width", "arm")}
            parts.append(pd.DataFrame(labels | {"step": rows[first] - rows[0]} | values | truth))
    return pd.concat(parts, ignore_index=True)


def tables(evidence: Evidence) -> Tables:
    runs = _runs(evidence)
    runs, longer = runs[runs["variant"] != LONGER], where(runs, variant=LONGER)
    by_seed = _needed_radii(runs, evidence.design)
    ratios = [_ratios_table(by_seed, by_seed, _ratios), _ratios_table(by_seed, longer, _longer_ratios)]
    return evidence.compared(experiment="long", variant="") | {
        "long_errors.csv": _errors_table(runs),
        "long_radius.csv": _radius_table(by_seed),
        "long_ratios.csv": pd.concat(ratios, ignore_index=True),
        "long_episode.parquet": _episode_table(evidence),
    }
