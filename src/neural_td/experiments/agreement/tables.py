"""The table of whether both errors rank constant and decaying in each cell and seed, and whether they disagree."""

import numpy as np
import pandas as pd

from neural_td.analysis.comparison import pairs
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import where


def tables(evidence: Evidence) -> Tables:
    parts, runs = [], where(evidence.runs, experiment=["main", "sensitivity"])
    for pair in pairs(runs, evidence.study.swept_columns, "decaying", "constant"):
        signs = np.sign(pair.logs("bellman_error")) * np.sign(pair.logs("value_error"))
        seeds = {"policy": pair.arm["policy"], "seed": pair.arm["seed"]}
        seeds |= {"ranked": np.abs(signs) == 1, "opposite": signs == -1}
        parts.append(pd.DataFrame(pair.labels | seeds).drop(columns=["arm", "baseline"]))
    return {"disagreement.parquet": pd.concat(parts, ignore_index=True)}
