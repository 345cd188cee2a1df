"""The tables of each arm's best step size, and of the arms compared at those."""

from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ERRORS, where
from neural_td.config import StudyConfig
from neural_td.experiments.step_grid import shared_step
from neural_td.study.tuning import grid, tune

SHARED_STEP = "shared step"


def _choice(runs: pd.DataFrame, metric: str, shared: float) -> dict[str, Any]:
    """Choose among one arm's step sizes by their mean errors. `at_edge` says that the choice ends the grid."""
    errors = where(runs, split="validation").groupby("step_size")[metric].mean(skipna=False)
    steps, best = errors.index.tolist(), shared
    if errors.notna().any():
        best = tune({"step_size": grid(steps, shared)}, lambda x: errors[x["step_size"]], len(steps))["step_size"]
    return {"metric": metric, "step_size": best, "at_edge": best in (steps[0], steps[-1])}


def at_chosen_steps(runs: pd.DataFrame, choices: pd.DataFrame, study: StudyConfig) -> pd.DataFrame:
    """The grid's reported runs at the shared step size and at each one in `tuning.csv`, as the experiment `tuned`."""
    reported = []
    for (task, arm), own in choices.groupby(["task", "arm"], sort=False):
        rows = where(runs, experiment="step_grid", task=task, arm=arm, split="held_out")
        steps = {SHARED_STEP: shared_step(study, task, arm)} | dict(
            zip("tuned on " + own["metric"], own["step_size"], strict=True)
        )
        reported += [rows[np.isclose(rows["step_size"], x, atol=0)].assign(variant=name) for name, x in steps.items()]
    return pd.concat(reported).assign(experiment="tuned")


def tables(evidence: Evidence) -> Tables:
    """Choose each arm's step size, and compare the arms there."""
    study, grids = evidence.study, where(evidence.runs, experiment="step_grid").groupby(["task", "arm"], sort=False)
    choices = pd.DataFrame(
        {"task": task, "arm": arm} | _choice(runs, metric, shared_step(study, task, arm))
        for (task, arm), runs in grids
        for metric in ERRORS
    )
    return {"tuning.csv": choices} | evidence.compared(study.baseline, at_chosen_steps(evidence.runs, choices, study))
