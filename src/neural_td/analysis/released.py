"""Read studies of earlier formats, which recorded less than today's do. What this makes of them must never change."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.truth import released_truth
from neural_td.config import StudyConfig

_CELL = ["experiment", "variant", "task", "depth", "width"]
_CHAPTERS: dict[str, dict[str, dict[str, Any]]] = {
    "main": {"main": {"surface": 0.99}},
    "robustness": {
        "radius_sweep": {"headline": "90% of the attainable gain in value error", "most_outside": 0.1},
        "baselines": {},
        "step_grid": {},
        "sensitivity": {},
        "agreement": {},
        "pictures": {},
    },
    "theory": {
        "identities": {},
        "rate": {"width": 64, "depth": 2, "distance": 2.0, "radius": 4.0},
        "mixing": {},
        "approximation": {},
        "width": {},
        "single_layer": {"step_divisor": 1.0},
        "conjecture": {"converged": 0.05, "first_step": 0.3},
        "stability": {"runaway_radii": 10},
    },
}
_EVIDENCE = {
    **dict.fromkeys(["bellman", "value"], "pooled"),
    **dict.fromkeys(["exponent", "definitions"], "exponents"),
    **dict.fromkeys(["layers", "neurons", "linearised"], "baseline-ratios"),
    **dict.fromkeys(["lemma", "splitting", "reversible", "irreversible"], "identities"),
    **dict.fromkeys(["iid", "markov", "mean_path"], "rate"),
    **dict.fromkeys(["gradient", "hessian", "drift"], "width_terms"),
    **dict.fromkeys(["premises", "single_layer"], "single_layer"),
    **{"travel": "figure3", "nonlinear": "figure4", "fit": "final_error", "tuned": "tuned", "mixing": "mixing"},
    **{"variations": "sensitivity", "metric": "metric_agreement", "epsilon": "approximation"},
    **{"conjecture": "conjecture", "runaway": "stability"},
}


def released_experiments(study: StudyConfig) -> dict[str, dict[str, Any]]:
    """What `config.json` would hold under `experiments`, as far as figures and the report read it."""
    return {
        name: {"chapter": chapter, "design": design}
        for chapter in study.chapters
        for name, design in _CHAPTERS[chapter].items()
    }


def upgraded(table: pd.DataFrame) -> pd.DataFrame:
    """A table with the columns that later formats added, as far as they follow from what it holds."""
    added: dict[str, Any] = {}
    if "seeds" in table:
        added["policies"] = 1
    if "p_value" in table:
        added |= dict.fromkeys(["policy_sd", "seed_sd", "shape_ratio", "offset_share"], np.nan) | {"no_power": ""}
    if "claim" in table:
        added |= {"reason": "", "control": "", "rows": "[]", "evidence": table["id"].map(_EVIDENCE)}
        if "subsets" not in table:  # format 3 marked claims by a fixed list, whatever the study's own runs said
            table = table.assign(did_not_repeat=False, left_out="", subsets=0, subsets_agreeing=0)
    return table.assign(**{name: value for name, value in added.items() if name not in table})


def upgraded_runs(runs: pd.DataFrame, table: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    """Add the columns that a comparison reads, and earlier formats lack. `table` reads the study's other tables.

    They kept the constant prediction's errors as a mean over each cell's policies, and marked no run that blew up.
    """
    if "blew_up" in runs:
        return runs
    summary = table("final_summary.parquet").dropna(subset="best_constant")
    constants = summary.pivot_table("best_constant", _CELL, "metric", "first").add_prefix("constant_")
    runs = _as_format_3(runs, table).assign(blew_up=False)
    return runs.join(constants, on=_CELL) if len(constants) else runs


def _as_format_3(runs: pd.DataFrame, table: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    """Add the columns that format 2 or 1 lacks.

    An arm counts as having learned unless a stored comparison says that neither it nor its partner did.
    """
    if "learned" in runs:
        return runs
    flat = table("final_summary.parquet").query("metric == 'value_error'").dropna(subset="best_constant")
    with_true_values = {*flat["task"], *runs.dropna(subset="value_error")["task"]}
    stored = upgraded(table("comparison.csv")).replace({"variant": {"infinite width": ""}})
    idle = stored[stored["no_power"].str.contains("neither arm learns")]
    idle = {key for side in ("arm", "baseline") for key in idle[[*_CELL, side]].itertuples(index=False, name=None)}
    learned = [key not in idle for key in runs[[*_CELL, "arm"]].itertuples(index=False, name=None)]
    lacking = {name: value for name, value in {"policy": 0, "method": ""}.items() if name not in runs}
    runs = runs.assign(**lacking, learned=learned, has_true_values=runs["task"].isin(with_true_values))
    return released_truth(runs, table("policies.csv"))
