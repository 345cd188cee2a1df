"""What the tables of the long runs share. Means are geometric, since policies differ in the size of their values."""

import math
from collections.abc import Callable, Container
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence
from neural_td.analysis.results import ALL_TASKS, where
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import counts, geometric_interval, log_slope, pooled_columns, variance_split
from neural_td.core.network import step_gain
from neural_td.experiments.long.needed import (
    CONSTANT_STEP,
    LONGER,
    SEARCH,
    TUNING,
    bracket,
    lowest,
    needed_radius,
    target_error,
)
from neural_td.pipeline.artifacts import Design

ERRORS = ("value_error", "offset_error", "shape_error", "bellman_error")
# From one task's runs to its paired ratios by name. Each, like each quantity of the runs, has a row per seed and a
# column per width.
RatiosOf = Callable[[pd.DataFrame], dict[str, pd.DataFrame]]


def geometric_mean(samples: pd.Series) -> Any:
    return geometric_interval(samples.to_numpy()).estimate


def over_policies(samples: pd.Series, name: str) -> dict[str, Any]:
    """The geometric mean of samples that are indexed by policy, as the column `name`.

    Beside it are its interval, and the variance of the logarithms split between policies and seeds.
    """
    values, policies = samples.to_numpy(), samples.index.get_level_values("policy").to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = variance_split(np.log(values), policies)
    return geometric_interval(values, policies).columns(name) | counts(policies) | spreads


def long_runs(evidence: Evidence, experiment: str) -> pd.DataFrame:
    """An experiment's rows of the table of runs.

    Each gains its farthest distance from θ0, and the time average of 𝒩.
    """
    cells, runs = evidence.of(experiment), where(evidence.runs, experiment=experiment).copy()
    runs["farthest"] = np.concatenate([each.curve("distance").max(axis=1) for each in cells])
    runs["mean_n_error"] = np.concatenate([_time_average(each, "n_error") for each in cells])
    return runs


def _time_average(cell: Finished, metric: str) -> Any:
    """Each seed's mean of a metric over all steps, interpolated between the checkpoints."""
    steps = cell.cell.setting.objective.checkpoints
    return np.trapezoid(cell.curve(metric), steps) / steps[-1]


def steps_at_edge(runs: pd.DataFrame, design: Design) -> int:
    """The number of policies whose tuned step size is the smallest or the largest that the search may try."""
    gains = [step_gain(*each) for each in zip(runs["scaling"], runs["width"], strict=True)]
    at_edge = (runs["step_size"] / gains).isin([design.step_sizes[0], design.step_sizes[-1]])
    return int(at_edge.groupby(runs["policy"]).any().sum())


def needed_radii(runs: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The unprojected run of each task, seed and width, with the radius that it needs.

    `needed` reaches the target that all widths share, and `own_goal` one that is set by this width's best error.
    """
    rows, used = [], (runs["arm"] != "decaying") & ~runs["variant"].isin([TUNING, LONGER, CONSTANT_STEP])
    for _, seed in runs[used].groupby(["task", "seed"], sort=False):
        best = seed[seed["variant"] != SEARCH].groupby("width")["value_error"].agg(lowest)
        constant_error = seed["constant_value_error"].iloc[0]
        target = target_error(best, constant_error, design)
        for width, own in seed.groupby("width"):
            errors = own.dropna(subset="radius").set_index("radius")["value_error"].to_dict()
            run = where(own, arm="unprojected").iloc[0].to_dict()
            low, high = bracket(errors, target)
            run["target"] = target / constant_error
            run |= {"needed": needed_radius(errors, target), "bracket": high / low if low else math.inf}
            # A ball that holds the whole run changes nothing, which closes the bracket of a width's own best error.
            if run["farthest"] > max(errors):
                errors[run["farthest"]] = run["value_error"]
            rows.append(run | {"own_goal": needed_radius(errors, target_error([best[width]], constant_error, design))})
    return pd.DataFrame(rows)


def radius_table(by_seed: pd.DataFrame) -> pd.DataFrame:
    """The needed radius of each task and width, with the typical step size and distance of its unprojected runs.

    `widest_bracket` is the largest ratio of the two radii between which a seed's needed radius was found.
    """
    return pd.DataFrame(
        {"task": task, "width": width}
        | over_policies(own["needed"], "needed_radius")
        | {"widest_bracket": own["bracket"].max(), "smallest": own["needed"].min(), "largest": own["needed"].max()}
        | {name: geometric_mean(own[name]) for name in ("step_size", "distance")}
        for (task, width), own in by_seed.set_index("policy").groupby(["task", "width"], sort=False)
    )


def over_width(table: pd.DataFrame, position: int) -> pd.DataFrame:
    """Divide a table that has a column per width by one of them: 0 is the narrowest, and -1 the infinite one."""
    return table.div(table.iloc[:, position], axis=0)


def radius_growth(needed: pd.DataFrame) -> pd.DataFrame:
    """The factor by which each seed's needed radius grows when the width doubles, under the widest finite width."""
    finite = needed.columns[np.isfinite(needed.columns)]
    return needed[finite].apply(lambda radii: 2 ** log_slope(finite, radii), axis=1).to_frame(finite[-1])


def ratios_table(
    by_seed: pd.DataFrame, runs: pd.DataFrame, ratios_of: RatiosOf, pooled: Container[str]
) -> pd.DataFrame:
    """The geometric mean of each ratio that `ratios_of` takes of `runs`, for each task and over tasks.

    `varies` says that a task's values are not one constant, and `learned` that every seed found its needed radii. The
    mean over tasks is over those of `pooled` that were learned.
    """
    ratios = {
        task: pd.concat(ratios_of(own.pivot(index=["policy", "seed"], columns="width")), axis=1)
        for task, own in runs.groupby("task", sort=False)
    }
    learned = by_seed["needed"].notna().groupby(by_seed["task"]).all()
    varies = ~by_seed["flat"].groupby(by_seed["task"]).any()
    rows = [
        {"quantity": quantity, "task": task, "width": width}
        | over_policies(samples, "ratio")
        | {"varies": varies[task], "learned": learned[task]}
        for task, table in ratios.items()
        for (quantity, width), samples in table.items()
    ]
    counted = [table for task, table in ratios.items() if task in pooled and learned[task]]
    for quantity, width in counted[0] if counted else ():
        with np.errstate(divide="ignore"):
            logs = [np.log(table[quantity, width].to_numpy()) for table in counted]
        found = pooled_columns(logs, counted[0].index.get_level_values("policy"), "ratio")
        rows.append(
            {"quantity": quantity, "task": ALL_TASKS, "width": width} | found | {"varies": True, "learned": True}
        )
    return pd.DataFrame(rows)
