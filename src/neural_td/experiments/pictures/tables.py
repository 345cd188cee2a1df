"""The table of true and learned values on the held-out states."""

from typing import Any

import numpy as np
import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.statistics import mean_interval


def tables(evidence: Evidence) -> Tables:
    parts = []
    for each in evidence.of("pictures"):
        episodes, rows, truth = evidence.shown(each)
        states = episodes.states
        if np.isin(states, (0, 1)).all() and (states.sum(axis=1) == 1).all():  # one-hot: show the state's number
            states = states.argmax(axis=1, keepdims=True).astype(states.dtype)
        columns: dict[str, Any] = {
            "episode": np.repeat(np.arange(len(episodes.lengths)), episodes.lengths),
            "step": np.concatenate([np.arange(length) for length in episodes.lengths]),
            "obs_0": states[:, 0],
            "obs_1": states[:, :2][:, -1],
        }
        columns = {name: column[rows] for name, column in columns.items()} | {"features": states.shape[1]}
        values = (truth.pop("true_value"), *mean_interval(each.result.values))
        columns |= dict(zip(("true_value", "mean", "ci_low", "ci_high"), np.array(values, np.float32), strict=True))
        parts.append(pd.DataFrame({"task": each.cell.source.task, "arm": each.cell.arm} | columns | truth))
    return {"learned_values.parquet": pd.concat(parts, ignore_index=True)}
