"""The long runs over policies. Means are geometric, since policies differ in the size of their values."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ALL_TASKS
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import counts, geometric_interval, log_slope, variance_split
from neural_td.core.arrays import Floats
from neural_td.experiments.long.needed import LONGER, SEARCH, TUNING, bracket, lowest, needed_radius, target_error
from neural_td.pipeline.artifacts import Design
from neural_td.study.results import Result

_ERRORS = ("value_error", "offset_error", "shape_error", "bellman_error")


def _over_policies(samples: Floats, policies: Any, name: str) -> dict[str, Any]:
    """The geometric mean as the column `name`, with its interval and the split of its logarithm's variance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = variance_split(np.log(samples), policies)
    return geometric_interval(samples, policies).columns(name) | counts(policies) | spreads


def _cells(runs: list[Finished]) -> list[list[Finished]]:
    """The reported runs, with each cell's parts on the several policies."""
    cells = defaultdict(list)
    for each in runs:
        if each.cell.variant not in (TUNING, SEARCH, LONGER):
            cells[each.cell.source.task, each.cell.setting.network.width, each.cell.variant, each.cell.arm].append(each)
    return list(cells.values())


def _errors_table(cells: list[list[Finished]]) -> pd.DataFrame:
    """`mean` is in the task's units, and so is `best_constant`. A `ball`'s variant is its share of the first radius."""
    rows = []
    for parts in cells:
        cell = replace(parts[0], result=Result.joined([each.result for each in parts]))
        radii = [each.labels["radius"] for each in parts]
        labels = {key: cell.labels[key] for key in ("task", "width", "arm", "variant")}
        with np.errstate(divide="ignore"):
            facts = {"typical_radius": np.exp(np.log(radii).mean()), "diverged": cell.diverged}
            for metric in _ERRORS:
                constant = np.exp(np.log(cell.result.constant_errors[metric]).mean())
                found = _over_policies(cell.final(metric), cell.result.policies, "mean")
                rows.append(labels | {"metric": metric} | found | {"best_constant": constant} | facts)
    return pd.DataFrame(rows)


def _by_seed(runs: list[Finished], design: Design) -> pd.DataFrame:
    """A row per task, seed and width: the run without a ball, and the radius that it needs."""
    every_run = pd.DataFrame(
        each.labels
        | {"policy": each.result.policies[index], "seed": seed, "step_size": each.cell.setting.algorithm.step_size}
        | {"error": each.final("value_error")[index], "distance": each.final("distance")[index]}
        | {"constant_error": each.result.constant_errors["value_error"][index]}
        | {"first_error": each.curve("value_error")[index, 0], "farthest": each.curve("distance")[index].max()}
        for each in runs
        if each.cell.variant not in (TUNING, LONGER) and each.cell.arm != "decaying"
        for index, seed in enumerate(each.cell.setting.replicates.seed_range)
    )
    rows = []
    for _, seed in every_run.groupby(["task", "seed"], sort=False):
        best = seed[seed["variant"] != SEARCH].groupby("width")["error"].agg(lowest)
        constant_error = seed["constant_error"].iloc[0]
        target = target_error(best, constant_error, design)
        for width, own in seed.groupby("width"):
            errors = own.dropna(subset="radius").set_index("radius")["error"].to_dict()
            free = own[own["arm"] == "unprojected"].iloc[0]
            # A ball that holds the whole run changes nothing, which closes the bracket of a width's own best error.
            roomy = {free["farthest"]: free["error"]} if free["farthest"] > max(errors) else {}
            low, high = bracket(errors, target)
            found = {
                "needed": needed_radius(errors, target),
                "bracket": high / low if low else math.inf,
                "own_goal": needed_radius(errors | roomy, target_error([best[width]], constant_error, design)),
            }
            rows.append(free.to_dict() | found)
    return pd.DataFrame(rows)


def _radius_table(by_seed: pd.DataFrame) -> pd.DataFrame:
    """`widest_bracket` is the largest ratio of the two radii between which a seed's needed radius was found."""
    rows = []
    for (task, width), own in by_seed.groupby(["task", "width"], sort=False):
        found = _over_policies(own["needed"].to_numpy(), own["policy"].to_numpy(), "needed_radius")
        with np.errstate(divide="ignore"):
            typical = np.exp(np.log(own[["step_size", "distance"]]).mean(skipna=False)).to_dict()
        facts = {
            "widest_bracket": own["bracket"].max(),
            "smallest": own["needed"].min(),
            "largest": own["needed"].max(),
        }
        rows.append({"task": task, "width": width} | found | facts | typical)
    return pd.DataFrame(rows)


def _ratios(own: pd.DataFrame) -> pd.DataFrame:
    """One task's paired ratios, with a row per seed and a column for each quantity and width."""
    wide = own.pivot(index=["policy", "seed"], columns="width")
    error, needed, own_goal = (wide[name].astype(float) for name in ("error", "needed", "own_goal"))
    finite = needed.columns[:-1]
    # As a ratio like the others: the factor by which the needed radius grows when the width doubles.
    growth = needed[finite].apply(lambda radii: 2 ** log_slope(finite, radii), axis=1)
    quantities = {
        "error ÷ best constant": error / wide["constant_error"].astype(float),
        "error ÷ narrowest": error.div(error.iloc[:, 0], axis=0),
        "error ÷ infinite": error.div(error.iloc[:, -1], axis=0),
        "needed radius ÷ narrowest": needed.div(needed.iloc[:, 0], axis=0),
        "needed radius ÷ infinite": needed.div(needed.iloc[:, -1], axis=0),
        "needed radius for its own goal ÷ narrowest": own_goal.div(own_goal.iloc[:, 0], axis=0),
        "needed radius per doubling": growth.to_frame(finite[-1]),
    }
    return pd.concat(quantities, axis=1)


def _longer_ratios(runs: list[Finished], task: str) -> pd.DataFrame:
    """As `_ratios`, for each policy's one seed that also ran for longer."""
    shares = pd.DataFrame(
        {
            "policy": each.result.policies[0],
            "seed": each.cell.setting.replicates.first_seed,
            "width": each.cell.setting.network.width,
        }
        | {"error": each.final("value_error")[0], "constant_error": each.result.constant_errors["value_error"][0]}
        for each in runs
        if each.cell.variant == LONGER and each.cell.source.task == task
    ).pivot(index=["policy", "seed"], columns="width")
    error = shares["error"]
    quantities = {
        "with more steps, error ÷ best constant": error / shares["constant_error"],
        "with more steps, error ÷ infinite": error.div(error.iloc[:, -1], axis=0),
    }
    return pd.concat(quantities, axis=1)


def _ratios_table(by_seed: pd.DataFrame, ratios: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """`varies` says that a task's values are not one constant, and `learned` that every seed found its needed radii.

    Over all tasks means over the learned ones.
    """
    learned = by_seed["needed"].notna().groupby(by_seed["task"]).all().to_dict()
    varies = (by_seed["constant_error"] > by_seed["first_error"] / 1000).groupby(by_seed["task"]).all().to_dict()
    if counted := [ratios[task] for task in ratios if learned[task]]:
        with np.errstate(divide="ignore"):
            ratios = ratios | {ALL_TASKS: np.exp(sum(map(np.log, counted)) / len(counted))}
        learned[ALL_TASKS] = True
    rows = []
    for task, table in ratios.items():
        policies = table.index.get_level_values("policy").to_numpy()
        for (quantity, width), samples in table.items():
            found = _over_policies(samples.to_numpy(), policies, "ratio")
            flags = {"varies": varies.get(task, True), "learned": learned[task]}
            rows.append({"quantity": quantity, "task": task, "width": width} | found | flags)
    return pd.DataFrame(rows)


def _episode_table(cells: list[list[Finished]], evidence: Evidence) -> pd.DataFrame:
    """The first seed's values along the first held-out episode of the first policy. Nothing is picked."""
    parts = []
    for first, *_ in cells:
        setting = first.cell.setting
        if setting.recording.keep_values and not first.cell.variant:
            episodes = evidence.held_out(first)
            rows = episodes.scored(setting.objective.gamma)[: first.result.values.shape[1]]
            numbers = np.searchsorted(np.cumsum(episodes.lengths), rows, side="right")
            rows = rows[numbers == numbers[0]]
            values = {
                "true_value": episodes.returns(setting.objective.gamma)[0][rows],
                "value": first.result.values[0, : len(rows)],
            }
            labels = {key: first.labels[key] for key in ("task", "width", "arm")}
            parts.append(pd.DataFrame(labels | {"step": rows - rows[0]} | values))
    return pd.concat(parts, ignore_index=True)


def tables(evidence: Evidence) -> Tables:
    runs = evidence.of("long")
    cells, by_seed = _cells(runs), _by_seed(runs, evidence.design)
    ratios = {task: _ratios(own) for task, own in by_seed.groupby("task", sort=False)}
    longer = {task: _longer_ratios(runs, task) for task in ratios}
    return evidence.compared(experiment="long", variant="") | {
        "long_errors.csv": _errors_table(cells),
        "long_radius.csv": _radius_table(by_seed),
        "long_ratios.csv": pd.concat([_ratios_table(by_seed, each) for each in (ratios, longer)], ignore_index=True),
        "long_episode.parquet": _episode_table(cells, evidence),
    }
