"""The tables of each arm's best step size, and of the arms compared at those."""

from typing import Any

import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ERRORS, where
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


def tables(evidence: Evidence) -> Tables:
    """Compare the reported runs at the shared step size and at the chosen ones, as the experiment `tuned`."""
    choices, reported = [], []
    for (task, arm), runs in where(evidence.runs, experiment="step_grid").groupby(["task", "arm"], sort=False):
        shared = shared_step(evidence.study, task, arm)
        own = [{"task": task, "arm": arm} | _choice(runs, metric, shared) for metric in ERRORS]
        steps = {SHARED_STEP: shared} | {f"tuned on {each['metric']}": each["step_size"] for each in own}
        reported += [where(runs, split="held_out", step_size=step).assign(variant=name) for name, step in steps.items()]
        choices += own
    tuned = pd.concat(reported).assign(experiment="tuned")
    return {"tuning.csv": pd.DataFrame(choices)} | evidence.compared(evidence.study.baseline, tuned)
