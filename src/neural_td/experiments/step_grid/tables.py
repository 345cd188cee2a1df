"""Each arm's best step size, and the arms compared at theirs."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from neural_td.analysis.comparison import comparison_tables
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import ERRORS
from neural_td.analysis.runs import Finished
from neural_td.config import StudyConfig
from neural_td.experiments.step_grid import shared_step

SHARED_STEP = "shared step"


def tuning(grid: list[Finished], study: StudyConfig) -> tuple[pd.DataFrame, list[Finished]]:
    """Each arm's best step on the validation runs, and the reported runs with it, as the experiment `tuned`."""
    arms: dict[tuple[str, str], dict[str, dict[float, Finished]]] = defaultdict(lambda: defaultdict(dict))
    for each in grid:
        arms[each.cell.source.task, each.cell.arm][each.cell.setting.split][each.cell.setting.step_size] = each
    rows, chosen = [], []
    for (task, arm), splits in arms.items():
        shared = shared_step(study, task, arm)
        steps = {SHARED_STEP: shared}
        for metric in ERRORS:
            scores = {step: each.final(metric).mean() for step, each in splits["validation"].items()}
            # A step at which a seed diverged is the worst, and among equals the shared step stays.
            best = min(scores, key=lambda step: (np.nan_to_num(scores[step], nan=np.inf), step != shared))
            steps[f"tuned on {metric}"] = best
            edge = best in (min(scores), max(scores))
            rows.append({"task": task, "arm": arm, "metric": metric, "step_size": best, "at_edge": edge})
        for variant, step in steps.items():
            reported = splits["held_out"][step]
            chosen.append(replace(reported, cell=replace(reported.cell, experiment="tuned", variant=variant)))
    return pd.DataFrame(rows), chosen


def tables(evidence: Evidence) -> Tables:
    choices, tuned = tuning(evidence.of("step_grid"), evidence.study)
    return {"tuning.csv": choices} | comparison_tables(tuned, evidence.study.baseline)
