"""The table of each model's errors on the added problem, and of their paired ratios."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import where
from neural_td.experiments.capacity import LINEARISED, LSTD, NETWORK
from neural_td.experiments.long.needed import TUNING
from neural_td.experiments.long.summaries import geometric_mean, long_runs, over_policies, steps_at_edge


def _runs(evidence: Evidence) -> pd.DataFrame:
    """The runs on the problem, with a `model` each: this experiment's, and the long runs' networks without a ball."""
    own, task = long_runs(evidence, "capacity"), list(evidence.study.added_problem)
    networks = pd.concat(where(long_runs(evidence, name), task=task, arm="unprojected") for name in ("long", "scales"))
    networks = networks[(networks["variant"] == TUNING) | networks["seed"].isin(own["seed"])]
    runs = pd.concat([networks.assign(model=NETWORK), own.assign(model=own["arm"])])
    return runs.assign(share=runs["value_error"] / runs["constant_value_error"])


def _best_tried(trials: pd.DataFrame) -> Any:
    """The lowest error that any step size, safe or not, gave on the tuning seeds, as a mean over the draws."""
    by_step = trials.assign(share=trials["share"].fillna(math.inf)).groupby(["policy", "step_size"])["share"].median()
    return geometric_mean(by_step.groupby("policy").min()) if len(trials) else math.nan


def _rows(runs: pd.DataFrame, evidence: Evidence) -> Iterator[dict[str, Any]]:
    """Yield each model's error ÷ the best constant prediction's, and ÷ that of each model that it is compared with."""
    keys, reported = ["model", "scaling", "width"], where(runs, variant="")
    cells: dict[Any, Any] = dict(list(reported.set_index(["policy", "seed"]).groupby(keys, sort=False)))
    for (model, scaling, width), own in cells.items():
        labels = {"task": own["task"].iloc[0], "model": model, "scaling": scaling, "width": width}
        facts = {"step_size": geometric_mean(own["step_size"]), "diverged": (own["status"] == "diverged").sum()}
        facts["steps_at_edge"] = steps_at_edge(own.reset_index(), evidence.design)
        # A regression is tuned on the states that it is fitted to, so the errors of its trials would flatter it.
        trials = where(runs, variant=TUNING, model=model, scaling=scaling, width=width, regression=False)
        facts["best_tried"] = _best_tried(trials)
        yield labels | {"quantity": "error ÷ best constant"} | over_policies(own["share"], "ratio") | facts
        others = {"narrowest": (model, scaling, runs["width"].min()), "infinite": (model, "ntk", math.inf)}
        if model == NETWORK:
            others |= {LINEARISED: (LINEARISED, scaling, width), LSTD: (LSTD, "ntk", width)}
        for name, other in others.items():
            if other in cells:
                ratios = own["share"] / cells[other]["share"]
                yield labels | {"quantity": f"error ÷ {name}"} | over_policies(ratios, "ratio")


def tables(evidence: Evidence) -> Tables:
    return {"long_capacity.csv": pd.DataFrame(_rows(_runs(evidence), evidence))}
