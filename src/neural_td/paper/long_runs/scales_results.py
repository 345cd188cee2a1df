"""For which network is the paper right? The tables, claims and figure of the long runs at both output scales.

The runs of `long` give the rows for `ntk`, and those of `scales` the rows for `literal`.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.paper.long_runs.exponents import (
    ERROR_OVER_CONSTANT,
    ERROR_OVER_INFINITE,
    GROWTH,
    NOTHING_LEARNED,
    RADIUS_OVER_NARROWEST,
    TARGET_OVER_BEST,
    TIME_AVERAGE,
    exponent,
    growth_for,
)
from neural_td.paper.long_runs.needed_radius import CONSTANT_STEP
from neural_td.paper.long_runs.summaries import (
    MEANS_CAPTION,
    at_finite_widths,
    count_diverged,
    needed_radii,
    over_narrowest,
    radius_column,
    radius_growth,
    radius_table,
    ratios_table,
    runs_of,
    steps_at_edge,
)
from neural_td.report.figures.drawing import Drawings
from neural_td.report.figures.panels import Panels, at_widths, by_task, facets
from neural_td.report.figures.theme import CONSTANT_LINE, SCALE_STYLES
from neural_td.report.results import Results, where
from neural_td.report.stats.claims import Claim, below
from neural_td.report.tables.evidence import Evidence, Tables
from neural_td.storage.artifacts import Design

_IN_BALL = "error in the constant ball ÷ best constant"
_YLABELS = {
    ERROR_OVER_CONSTANT: "final value error,\nno ball",
    _IN_BALL: "final value error,\nconstant ball",
    TIME_AVERAGE: "time-averaged 𝒩,\nconstant ball and step",
}


def _with_paired_errors(by_seed: pd.DataFrame, runs: pd.DataFrame, ntk_runs: pd.DataFrame) -> pd.DataFrame:
    """Add to each unprojected run the same seed's value errors in the constant ball, under `ntk`, and at width ∞."""

    def value_errors(others: pd.DataFrame, keys: list[str]) -> pd.Series:
        """The value error of the run among `others` that has the same keys, for each row of `by_seed`."""
        return by_seed[keys].join(others.set_index(keys)["value_error"], on=keys)["value_error"]

    unprojected_ntk = where(ntk_runs, variant="", arm="unprojected")
    return by_seed.assign(
        error_in_ball=value_errors(where(runs, variant="", arm="constant"), ["task", "seed", "width"]),
        ntk_error=value_errors(unprojected_ntk, ["task", "seed", "width"]),
        infinite_error=value_errors(where(unprojected_ntk, width=np.inf), ["task", "seed"]),
    )


def _ratios(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios at one scale, by name."""
    ratios = {
        ERROR_OVER_CONSTANT: runs["value_error"] / runs["constant_value_error"],
        _IN_BALL: runs["error_in_ball"] / runs["constant_value_error"],
        "error ÷ that under ntk": runs["value_error"] / runs["ntk_error"],
        ERROR_OVER_INFINITE: runs["value_error"] / runs["infinite_error"],
        RADIUS_OVER_NARROWEST: over_narrowest(at_finite_widths(runs["needed"])),
        TARGET_OVER_BEST: at_finite_widths(runs["target_over_best"]),
        GROWTH: radius_growth(runs["needed"]),
    }
    prefix = radius_column("")
    for column in runs.columns.unique(level=0):
        if column.startswith(prefix):
            ratios[growth_for(column.removeprefix(prefix))] = radius_growth(runs[column])
    ratios[growth_for("each width's own best")] = radius_growth(runs["needed_for_own_goal"])
    return ratios


def _constant_step_ratios(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratio by name, for the runs at a constant step."""
    return {TIME_AVERAGE: runs["mean_n_error"] / runs["constant_n_error"]}


def _exponents(by_seed: pd.DataFrame, ratios: pd.DataFrame) -> pd.DataFrame:
    """Each task's exponent p in `needed radius ∝ m^p`, with its interval.

    A task has no exponent once one seed lacks a needed radius. So beside it are the number of seeds that have one at
    every finite width, and their mean exponent. Those show whether leaving the task out hides another answer.
    """
    growth = where(ratios, quantity=GROWTH).set_index("task")
    needed = by_seed.pivot(index=["task", "seed"], columns="width", values="needed")
    seed_exponents = radius_growth(needed).iloc[:, 0].map(np.log2).groupby("task")
    return pd.DataFrame(
        {
            "exponent": np.log2(growth["ratio"]),
            "exponent_low": np.log2(growth["ci_low"]),
            "exponent_high": np.log2(growth["ci_high"]),
            "seeds_found": seed_exponents.count(),
            "exponent_where_found": seed_exponents.mean(),
        },
        index=growth.index,
    )


def _radius_table(by_seed: pd.DataFrame, ratios: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The needed radius of each task and width at one scale, with the task's exponent."""
    cells = [runs for _, runs in by_seed.groupby(["task", "width"], sort=False)]
    table = radius_table(by_seed).join(_exponents(by_seed, ratios), on="task")
    return table.assign(
        diverged=[count_diverged(runs) for runs in cells],
        steps_at_edge=[steps_at_edge(runs, design) for runs in cells],
    )


def tables(evidence: Evidence) -> Tables:
    """Find the needed radii and take the paired ratios, at each scale."""
    tasks = evidence.study.long_tasks
    runs_by_scaling = {"ntk": runs_of(evidence, "long"), "literal": runs_of(evidence, "scales")}
    radius_parts = []
    ratio_parts = []
    for scaling, runs in runs_by_scaling.items():
        by_seed = _with_paired_errors(needed_radii(runs, evidence.design), runs, runs_by_scaling["ntk"])
        final_ratios = ratios_table(by_seed, by_seed, _ratios, tasks)
        time_averages = ratios_table(by_seed, where(runs, variant=CONSTANT_STEP), _constant_step_ratios, tasks)
        ratios = pd.concat([final_ratios, time_averages])
        radii = _radius_table(by_seed, ratios, evidence.design)

        radii.insert(1, "scaling", scaling)
        ratios.insert(1, "scaling", scaling)
        radius_parts.append(radii)
        ratio_parts.append(ratios)
    return {
        "long_scales.csv": pd.concat(radius_parts, ignore_index=True),
        "long_scale_ratios.csv": pd.concat(ratio_parts, ignore_index=True),
    }


def _constant_is_enough_claim(scaling: str, network: str, control: str) -> Claim:
    """The claim that the needed radius hardly grows with the width, at one output scale."""
    return Claim(
        f"A constant radius is nearly enough for the network of {network}",
        source="ours",
        statistic=f"the exponent p in needed radius ∝ mᵖ under {scaling}, where a constant radius gives 0 and √m "
        "gives 0.5",
        rule=below(1 / 6, 1 / 3),
        measure=lambda results: exponent(results, scaling) or NOTHING_LEARNED,
        control=control,
        evidence="scales-needed",
    )


CLAIMS = {
    "enough_ntk": _constant_is_enough_claim("ntk", network="Appendix B.2", control="values that grow as √m"),
    "enough_literal": _constant_is_enough_claim(
        "literal", network="§2.4 and Theorem 3.1, as printed", control="values that shrink faster than 1/√m"
    ),
}

FIGURES = Drawings()


@FIGURES.add(
    "long_scale_ratios.csv",
    "The two networks, against width",
    "Each error is a share of the best constant prediction's, which is the grey line. Each network's constant ball "
    f"is the one that it needs at the narrowest width. {MEANS_CAPTION} There is no point where a run diverged.",
    quantity=list(_YLABELS),
)
def long_scales(results: Results, table: pd.DataFrame) -> Figure:
    """Draw both scales' errors against width, for each task."""
    widths = results.study.long_runs.widths
    table = at_widths(table.rename(columns={"ratio": "mean"}), widths)
    columns = by_task(results, results.study.long_run_tasks)
    grid = Panels(results, table, columns, facets("quantity", _YLABELS), aspect=0.8, sharex=True)
    grid.against_width("scaling", SCALE_STYLES, widths)
    for ax, rows, _ in grid.panels:
        ax.axhline(1, **CONSTANT_LINE)
        shown_means = rows["mean"][rows["mean"] < 1e6]
        ax.set_ylim(0, 1.15 * max([1, *shown_means]))
    return grid.finish("width m", CONSTANT_LINE)
