"""The tables that set the long runs of the two output scales side by side."""

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import where
from neural_td.experiments.long.needed import CONSTANT_STEP
from neural_td.experiments.long.summaries import (
    long_runs,
    needed_radii,
    over_width,
    radius_growth,
    radius_table,
    ratios_table,
    steps_at_edge,
)
from neural_td.experiments.scales.quantities import GROWTH, IN_BALL, NO_BALL, TIME_AVERAGE

_RUN = ["task", "seed", "width"]


def _ratios(wide: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios at one scale, by name."""
    flat = wide["constant_value_error"]
    return {
        NO_BALL: wide["value_error"] / flat,
        IN_BALL: wide["error_in_ball"] / flat,
        "error ÷ that under ntk": wide["value_error"] / wide["ntk_error"],
        "error ÷ infinite": wide["value_error"] / wide["infinite_error"],
        "needed radius ÷ narrowest": over_width(wide["needed"], 0),
        GROWTH: radius_growth(wide["needed"]),
    }


def _time_average(wide: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {TIME_AVERAGE: wide["mean_n_error"] / wide["constant_n_error"]}


def _beside(by_seed: pd.DataFrame, name: str, others: pd.DataFrame, keys: list[str] = _RUN) -> pd.DataFrame:
    """Add the value errors of the `others` that share these keys, as the column `name`."""
    return by_seed.join(others.set_index(keys)["value_error"].rename(name), on=keys)


def _exponents(ratios: pd.DataFrame) -> pd.DataFrame:
    """Each task's exponent p in `needed radius ∝ m^p`, with its interval."""
    growth = where(ratios, quantity=GROWTH).set_index("task")[["ratio", "ci_low", "ci_high"]]
    return growth.apply(np.log2).set_axis(["exponent", "exponent_low", "exponent_high"], axis=1)


def _where_found(by_seed: pd.DataFrame) -> pd.DataFrame:
    """Each task's number of seeds that have a needed radius at every finite width, and the mean exponent of those.

    A task lacks an exponent of its own once one seed does. This shows whether leaving it out hides another answer.
    """
    needed = by_seed.pivot(index=["task", "seed"], columns="width", values="needed")
    exponents = radius_growth(needed).iloc[:, 0].map(np.log2).groupby("task")
    return pd.DataFrame({"seeds_found": exponents.count(), "exponent_where_found": exponents.mean()})


def tables(evidence: Evidence) -> Tables:
    by_scale = {"ntk": long_runs(evidence, "long"), "literal": long_runs(evidence, "scales")}
    ntk, tasks = where(by_scale["ntk"], variant="", arm="unprojected"), evidence.study.long_tasks
    radii: list[pd.DataFrame] = []
    all_ratios: list[pd.DataFrame] = []
    for scaling, runs in by_scale.items():
        by_seed = _beside(needed_radii(runs, evidence.design), "error_in_ball", where(runs, variant="", arm="constant"))
        by_seed = _beside(_beside(by_seed, "ntk_error", ntk), "infinite_error", where(ntk, width=np.inf), _RUN[:2])
        at_constant_step = ratios_table(by_seed, where(runs, variant=CONSTANT_STEP), _time_average, tasks)
        ratios = pd.concat([ratios_table(by_seed, by_seed, _ratios, tasks), at_constant_step])
        cells = [own for _, own in by_seed.groupby(["task", "width"], sort=False)]
        table = radius_table(by_seed).join(_exponents(ratios).join(_where_found(by_seed)), on="task")
        table["target"] = [own["target"].median() for own in cells]
        table["diverged"] = [(own["status"] == "diverged").sum() for own in cells]
        table["steps_at_edge"] = [steps_at_edge(own, evidence.design) for own in cells]
        for each, parts in ((table, radii), (ratios, all_ratios)):
            each.insert(1, "scaling", scaling)
            parts.append(each)
    return {
        "long_scales.csv": pd.concat(radii, ignore_index=True),
        "long_scale_ratios.csv": pd.concat(all_ratios, ignore_index=True),
    }
