"""The long runs: the tables, claims and figures of each arm's error, and of the radius that each width needs."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.paper.long_runs import LONG, headline
from neural_td.paper.long_runs.exponents import (
    ERROR_OVER_CONSTANT,
    ERROR_OVER_INFINITE,
    GROWTH,
    NOTHING_LEARNED,
    RADIUS_OVER_NARROWEST,
    exponent_of,
)
from neural_td.paper.long_runs.needed_radius import CONSTANT_STEP, LONGER, SEARCH, TUNING, WITH_INFINITE, middle_width
from neural_td.paper.long_runs.summaries import (
    MEANS_CAPTION,
    at_finite_widths,
    count_diverged,
    geometric_mean,
    needed_radii,
    over_narrowest,
    over_policies,
    radius_column,
    radius_growth,
    radius_table,
    ratios_table,
    runs_of,
)
from neural_td.paper.radius_curves import radius_curves
from neural_td.report.figures.axes import diverged, error_axis, note
from neural_td.report.figures.drawing import CONSTANT_CAPTION, DIVERGED, Drawings
from neural_td.report.figures.panels import Panels, at_widths, by_task, facets
from neural_td.report.figures.theme import CONSTANT_LINE, REFERENCE_LINE, arm_styles
from neural_td.report.results import ALL_TASKS, Results, where
from neural_td.report.stats.claims import LOWER, Claim, Untested, above, below, interval_of, largest, pooled
from neural_td.report.stats.comparison import pairs, policy_table, pooled_table
from neural_td.report.stats.statistics import Interval
from neural_td.report.tables.evidence import Evidence, Tables
from neural_td.report.wording import label
from neural_td.study.config import StudyConfig

_METRICS = ("value_error", "offset_error", "shape_error", "bellman_error")
_RADIUS_OVER_INFINITE = "needed radius ÷ infinite"
_MIDDLE = f"the width nearest {LONG.design['middle_width']}"
_MIDDLE_CONTROL = "runs in which the middle width has ten times the steps of the others, and a fifth"


def _errors_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The final errors of each reported cell, beside those of the best constant prediction.

    Both are in the task's units. The variant of the arm `ball` is its share of the starting radius.
    """
    reported = runs[~runs["variant"].isin([TUNING, SEARCH, LONGER, CONSTANT_STEP])].set_index("policy")
    rows = []
    for (task, width, arm, variant), cell in reported.groupby(["task", "width", "arm", "variant"], sort=False):
        labels = {"task": task, "width": width, "arm": arm, "variant": variant}
        facts = {
            "typical_radius": geometric_mean(cell["radius"].groupby("policy").first()),
            "diverged": count_diverged(cell),
        }
        for metric in _METRICS:
            mean = over_policies(cell[metric], "mean")
            best_constant = geometric_mean(cell[f"constant_{metric}"])
            rows.append({**labels, "metric": metric, **mean, "best_constant": best_constant, **facts})
    return pd.DataFrame(rows)


def _over_infinite(by_width: pd.DataFrame) -> pd.DataFrame:
    """Divide a table that has a column per width by the infinite width's column."""
    return by_width.div(by_width[math.inf], axis=0)


def _ratios(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios, by name."""
    return {
        ERROR_OVER_CONSTANT: runs["value_error"] / runs["constant_value_error"],
        "error ÷ narrowest": over_narrowest(runs["value_error"]),
        ERROR_OVER_INFINITE: _over_infinite(runs["value_error"]),
        RADIUS_OVER_NARROWEST: over_narrowest(at_finite_widths(runs["needed"])),
        _RADIUS_OVER_INFINITE: _over_infinite(runs[radius_column(WITH_INFINITE)]),
        "needed radius for its own goal ÷ narrowest": over_narrowest(runs["needed_for_own_goal"]),
        GROWTH: radius_growth(runs["needed"]),
    }


def _longer_ratios(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One task's paired ratios by name, for each policy's one seed that also ran with more steps."""
    return {
        f"with more steps, {ERROR_OVER_CONSTANT}": runs["value_error"] / runs["constant_value_error"],
        f"with more steps, {ERROR_OVER_INFINITE}": _over_infinite(runs["value_error"]),
    }


def _decay_table(finite_runs: pd.DataFrame, study: StudyConfig) -> pd.DataFrame:
    """The ratio of value errors, constant ÷ decaying, over several tasks: at each width, and over all, which has none.

    `with_problem` says whether the added problem counts, and `radius_left` is the decaying radius ÷ the constant one.
    """
    narrowest, *wider = study.long_runs.widths
    compared = pairs(finite_runs, [], "decaying", "constant")
    pools = {width: [width] for width in wider} | {math.nan: wider}
    parts = []
    for with_problem in (False, True) if study.added_problem else (False,):
        for width, widths in pools.items():
            pool = [pair for pair in compared if pair.labels["width"] in widths]
            table = pooled_table(pool, apart=() if with_problem else study.added_problem)
            radius_left = (narrowest / geometric_mean(pd.Series(widths))) ** 0.5
            row = where(table, task=ALL_TASKS, metric="value_error")
            parts.append(row.assign(with_problem=with_problem, width=width, radius_left=radius_left))
    return pd.concat(parts, ignore_index=True)


def tables(evidence: Evidence) -> Tables:
    """Compare the arms, find the needed radii, and take the ratios between widths."""
    study = evidence.study
    runs = runs_of(evidence, "long")
    by_seed = needed_radii(runs, evidence.design)
    ratios = ratios_table(by_seed, by_seed, _ratios, study.long_tasks)
    longer_ratios = ratios_table(by_seed, where(runs, variant=LONGER), _longer_ratios, study.long_tasks)
    finite_runs = where(evidence.runs, experiment="long", variant="", width=study.long_runs.widths)
    return {
        **evidence.compared(experiment="long", variant=""),
        "long_errors.csv": _errors_table(runs),
        "long_radius.csv": radius_table(by_seed),
        "long_ratios.csv": pd.concat([ratios, longer_ratios], ignore_index=True),
        "long_decay.csv": _decay_table(finite_runs, study),
        "long_fit.csv": headline.fit_table(evidence),
        "long_episode.parquet": headline.episode_table(evidence),
        "policy_ratios.csv": policy_table(pairs(finite_runs, [], "decaying", "constant"), "value_error"),
    }


def _middle_width(results: Results) -> float:
    return middle_width(results.study.long_runs.widths, results.designs["long"])


def _unless_diverged(results: Results, widths: list[float], interval: Interval) -> Interval | Untested:
    """Return the interval, but as untested if an unprojected run at these widths diverged, which leaves it no error."""
    tasks = list(results.study.long_tasks)
    cells = results.table("long_errors.csv", task=tasks, arm="unprojected", metric="value_error", width=widths)
    count = cells["diverged"].sum()
    if count:
        return Untested(f"{count} of {cells['seeds'].sum()} runs diverged", interval, heading="no ratio")
    return interval


def _worst_fit(results: Results) -> Interval | Untested:
    """The middle width's value error ÷ the best constant prediction's, on the task where that is largest."""
    middle = _middle_width(results)
    tasks = list(results.study.long_tasks)
    rows = results.table("long_ratios.csv", varies=True, task=tasks, quantity=ERROR_OVER_CONSTANT, width=middle)
    if rows.empty:
        return Untested("on no task do the values vary")
    return _unless_diverged(results, [middle], largest(rows, "ratio"))


def _middle_against(other: str, results: Results) -> Interval | Untested:
    """The value error of the middle width ÷ that of the `other` network: "infinite" or "narrowest"."""
    middle = _middle_width(results)
    other_width = math.inf if other == "infinite" else results.study.long_runs.widths[0]
    if middle == other_width:
        return Untested("no network is narrower than the middle one")
    rows = results.table("long_ratios.csv", learned=True, task=ALL_TASKS, width=middle, quantity=f"error ÷ {other}")
    if rows.empty:
        return NOTHING_LEARNED
    return _unless_diverged(results, [middle, other_width], interval_of(rows, "ratio"))


def _radius_exponent(results: Results) -> Interval | Untested:
    """The log-log slope of the needed radius against width."""
    growth = results.table("long_ratios.csv", learned=True, task=ALL_TASKS, quantity=GROWTH)
    return exponent_of(growth) or NOTHING_LEARNED


def _gap_to_the_limit(results: Results) -> Interval | Untested:
    """The factor by which the needed radii of the widest and the infinite network differ, on the worst task.

    It is the larger of their ratio and its inverse.
    """
    tasks = list(results.study.long_tasks)
    widest = results.study.long_runs.widths[-1]
    rows = results.table("long_ratios.csv", learned=True, task=tasks, quantity=_RADIUS_OVER_INFINITE, width=widest)
    if rows.empty:
        return NOTHING_LEARNED
    inverse = rows.assign(ratio=1 / rows["ratio"], ci_low=1 / rows["ci_high"], ci_high=1 / rows["ci_low"])
    return largest(pd.concat([rows, inverse]), "ratio")


def _constant_wins_claim(metric: str, name: str, source: str) -> Claim:
    """The claim that a constant radius ends lower on a metric than a decaying one."""
    return Claim(
        f"In long runs, a constant radius beats a decaying one on {name}",
        source=source,
        statistic=f"final {name}, constant ÷ decaying, from a radius that is just adequate at the narrowest width",
        rule=LOWER,
        measure=pooled("long", "constant", metric),
        control="a decaying ball that is the larger one",
        evidence="long-ratios" if metric == "value_error" else f"long-{metric}",
    )


CLAIMS = {
    "long_bellman": _constant_wins_claim("bellman_error", "Bellman error", source="§5"),
    "long_value": _constant_wins_claim("value_error", "true value error", source="ours"),
    "long_shape": _constant_wins_claim("shape_error", "shape error", source="ours"),
    "good_fit": Claim(
        "Widths near 100 approximate well on the benchmarks",
        source="§4",
        statistic=f"true value error ÷ the best constant prediction's, without a ball, at {_MIDDLE}, "
        "on the worst task; the thresholds are ours: 0.316 explains 90% of the values' variance, and 0.5 explains 75%",
        rule=below(0.1**0.5, 0.5),
        measure=_worst_fit,
        control="smooth values, and values too rough to learn",
        evidence="long-errors",
    ),
    "middle": Claim(
        "A middle width beats the infinite network",
        source="§4",
        statistic=f"true value error without a ball at {_MIDDLE}, ÷ that at infinite width",
        rule=LOWER,
        measure=partial(_middle_against, "infinite"),
        control=_MIDDLE_CONTROL,
        evidence="long-middle",
    ),
    "narrow": Claim(
        "A middle width also beats a narrow one",
        source="ours",
        statistic=f"true value error without a ball at {_MIDDLE}, ÷ that at the narrowest",
        rule=LOWER,
        measure=partial(_middle_against, "narrowest"),
        control=_MIDDLE_CONTROL,
        evidence="long-middle",
    ),
    "no_decay": Claim(
        "The needed radius does not fall as 1/√m",
        source="ours",
        statistic="log₂ of the needed radius's factor for each doubling of the width, where 1/√m gives −0.5",
        rule=above(-1 / 6, -1 / 3),
        measure=_radius_exponent,
        control="values that shrink as 1/m",
        evidence="long-needed",
    ),
    "limit": Claim(
        "The widest network needs about the radius of the infinite one",
        source="ours",
        statistic="the factor by which their radii differ, for a target that both can reach, on the task where it is "
        "largest",
        rule=below(1.5, 2),
        measure=_gap_to_the_limit,
        control="values that are three times as large for the infinite network",
        evidence="long-needed",
    ),
}

FIGURES = Drawings(headline.FIGURES)


@FIGURES.add(
    "long_errors.csv",
    "Error against width, in long runs",
    f"Above: the three arms. {CONSTANT_CAPTION} At ∞ the decaying ball is a point, and nothing is learned. "
    "Below: the runs "
    f"without a ball, each against the infinite network on the same data; under 1 is better than it. {MEANS_CAPTION} "
    f"{DIVERGED}",
    other_tables={"long_ratios.csv": {"quantity": ERROR_OVER_INFINITE}},
    metric="value_error",
    arm=["constant", "decaying", "unprojected"],
)
def long_width(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each arm's error against width, above the unprojected error's ratio to that of the infinite network."""
    study = results.study
    widths = study.long_runs.widths
    errors = table.assign(quantity="error")
    ratios = results.table("long_ratios.csv").rename(columns={"ratio": "mean"}).assign(arm="unprojected")
    both = at_widths(pd.concat([errors, ratios]), widths)

    ylabels = {"error": label("value_error"), ERROR_OVER_INFINITE: "with no projection:\nerror ÷ that at ∞"}
    columns = by_task(results, study.long_run_tasks)
    grid = Panels(results, both, columns, facets("quantity", ylabels), aspect=0.75, sharex=True)
    grid.against_width("arm", arm_styles(study), widths)
    for ax, rows, wanted in grid.panels:
        if wanted["quantity"] == "error":
            note(ax, error_axis(ax, rows["mean"], rows))
        else:
            ax.axhline(1, **REFERENCE_LINE)
            highest_shown = 2 * rows["mean"].fillna(1).max()
            ax.set_ylim(np.clip(ax.get_ylim(), 0, highest_shown))
            note(ax, diverged(where(table, task=wanted["task"])))
    return grid.finish("width m", CONSTANT_LINE)


@FIGURES.add(
    "long_errors.csv",
    "Error against radius, in long runs",
    "A curve for each width; “none” is the run without a ball. Each policy has radii of its own, and a point "
    f"stands at their geometric mean. {MEANS_CAPTION} {CONSTANT_CAPTION}",
    metric="value_error",
    arm=["ball", "unprojected"],
)
def long_radius(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the true value error against the radius."""
    table = table.rename(columns={"typical_radius": "radius"})
    return radius_curves(results, table, results.study.long_run_tasks, ["value_error"])
