"""When does it matter that the network is not linear? The table, claims and figure of it against linear models."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from neural_td.paper.long_runs import CAPACITY
from neural_td.paper.long_runs.capacity_runs import IN_BALL, LINEARISED, LONGER_FIT, LSTD, NETWORK
from neural_td.paper.long_runs.exponents import ERROR_OVER_CONSTANT
from neural_td.paper.long_runs.needed_radius import TUNING, middle_width
from neural_td.paper.long_runs.summaries import count_diverged, geometric_mean, over_policies, steps_at_edge
from neural_td.report.figures.drawing import Drawings
from neural_td.report.figures.panels import Panels, at_widths, facets
from neural_td.report.figures.theme import BLUE, BROWN, CONSTANT_LINE, GREEN, PURPLE, SCALE_STYLES, series_styles
from neural_td.report.results import Results, where
from neural_td.report.stats.claims import LOWER, Claim, interval_of
from neural_td.report.stats.statistics import Interval
from neural_td.report.tables.evidence import Evidence, Tables
from neural_td.storage.artifacts import Design

_MIDDLE = f"at the width nearest {CAPACITY.design['middle_width']} under ntk"
_MODEL_LABELS = {
    NETWORK: "TD",
    LINEARISED: "TD, linearised",
    LSTD: "LSTD on the gradients",
    IN_BALL: "TD",
    LONGER_FIT: "best fit to the true values",
}


def _runs_by_model(evidence: Evidence) -> pd.DataFrame:
    """The runs on the problem: this experiment's, and the unprojected networks of `long` and `scales`.

    Each gains its `model`, and its value error as a `share` of the best constant prediction's.
    """
    models = where(evidence.runs, experiment="capacity")
    problem = list(evidence.study.added_problem)
    networks = where(evidence.runs, experiment=["long", "scales"], task=problem, arm="unprojected")
    networks = networks[(networks["variant"] == TUNING) | networks["seed"].isin(models["seed"])]
    runs = pd.concat([networks.assign(model=NETWORK), models.assign(model=models["arm"])])
    return runs.assign(share=runs["value_error"] / runs["constant_value_error"])


def _best_tried(trials: pd.DataFrame) -> Any:
    """The lowest error that any step size, safe or not, gave on the tuning seeds, as a mean over the draws of data."""
    if trials.empty:
        return math.nan
    trials = trials.fillna({"share": math.inf})
    by_step_size = trials.groupby(["policy", "step_size"])["share"].median()
    return geometric_mean(by_step_size.groupby("policy").min())


def _rows(runs: pd.DataFrame, design: Design) -> Iterator[dict[str, Any]]:
    """Yield each model's error ÷ the best constant prediction's, and ÷ that of each model that it is compared with."""
    reported = where(runs, variant="").set_index(["policy", "seed"])
    cells: dict[Any, pd.DataFrame] = dict(list(reported.groupby(["model", "scaling", "width"], sort=False)))
    for (model, scaling, width), cell in cells.items():
        labels = {"task": cell["task"].iloc[0], "model": model, "scaling": scaling, "width": width}
        # A regression is tuned on the states that it is fitted to, so the errors of its trials would flatter it.
        trials = where(runs, variant=TUNING, model=model, scaling=scaling, width=width, regression=False)
        yield {
            **labels,
            "quantity": ERROR_OVER_CONSTANT,
            **over_policies(cell["share"], "ratio"),
            "step_size": geometric_mean(cell["step_size"]),
            "diverged": count_diverged(cell),
            "steps_at_edge": steps_at_edge(cell.reset_index(), design),
            "best_tried": _best_tried(trials),
        }

        compared_with = {"narrowest": (model, scaling, runs["width"].min()), "infinite": (model, "ntk", math.inf)}
        if model == NETWORK:
            compared_with[LINEARISED] = (LINEARISED, scaling, width)
            compared_with[LSTD] = (LSTD, "ntk", width)
        for name, other in compared_with.items():
            if other in cells:
                ratios = cell["share"] / cells[other]["share"]
                yield {**labels, "quantity": f"error ÷ {name}", **over_policies(ratios, "ratio")}


def tables(evidence: Evidence) -> Tables:
    """Compare the models' final value errors at each scale and width."""
    return {"long_capacity.csv": pd.DataFrame(_rows(_runs_by_model(evidence), evidence.design))}


def _error_ratio(model: str, other: str, results: Results) -> Interval:
    """A model's value error at the middle width ÷ the `other` model's."""
    width = middle_width(results.study.long_runs.widths, results.designs["capacity"])
    rows = results.table("long_capacity.csv", model=model, scaling="ntk", width=width, quantity=f"error ÷ {other}")
    return interval_of(rows, "ratio")


CLAIMS = {
    "beats_features": Claim(
        "On the linear-quadratic problem, the network beats its own first gradients as features",
        source="ours",
        statistic=f"final true value error without a ball {_MIDDLE}, ÷ that of LSTD on its gradients at θ₀",
        rule=LOWER,
        measure=partial(_error_ratio, NETWORK, LSTD),
        control="LSTD with a ridge too large to learn, and a network with too few steps",
        evidence="capacity-ratios",
    ),
    "holds_more": Claim(
        "On the linear-quadratic problem, a ball holds a better network at a middle width than at infinite width",
        source="§4",
        statistic=f"true value error of the best fit in a fixed ball {_MIDDLE}, ÷ that of the infinite network",
        rule=LOWER,
        measure=partial(_error_ratio, LONGER_FIT, "infinite"),
        control="a smaller ball for the one network, and for the other",
        evidence="capacity-ball",
    ),
}

FIGURES = Drawings()


@FIGURES.add(
    "long_capacity.csv",
    "Networks and linear models on the linear-quadratic problem",
    "Final true value errors, as shares of the best constant prediction's. LSTD is the same at both scales. Points are "
    "geometric means, and bars are their 95% intervals. There is no point where a run diverged.",
    quantity=ERROR_OVER_CONSTANT,
    model=list(_MODEL_LABELS),
)
def long_capacity(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each model's error against width at both scales, without a ball and in the fixed one."""
    widths = results.study.long_runs.widths
    radius = results.designs["capacity"].radius
    lstd_as_literal = where(table, model=LSTD).assign(scaling="literal")
    table = pd.concat([table, lstd_as_literal]).rename(columns={"ratio": "mean"})

    columns = facets("scaling", {scaling: style["label"] for scaling, style in SCALE_STYLES.items()})
    rows = [
        ("error, no ball", {"model": [NETWORK, LINEARISED, LSTD]}),
        (f"error, ball of {radius:g}", {"model": [IN_BALL, LONGER_FIT]}),
    ]
    grid = Panels(results, at_widths(table, widths), columns, rows, aspect=0.62, sharex=True, sharey=True)
    grid.against_width("model", series_styles(_MODEL_LABELS, [GREEN, PURPLE, BROWN, BLUE, "black"]), widths)
    for ax in grid.axes.flat:
        ax.axhline(1, **CONSTANT_LINE)
        ax.set_ylim(0, 1.2)
    grid.row_legends("model")
    return grid.finish("width m", CONSTANT_LINE)
