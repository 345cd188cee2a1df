"""The tables of how far the weights move from θ0, and of how many runs diverge or move too far."""

import numpy as np
import pandas as pd

from neural_td.analysis.chain_tables import with_fits
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import share_interval


def stability_table(stability: list[Finished]) -> pd.DataFrame:
    """The median and range of each curve over seeds, where a diverged run counts as infinite.

    A mean would end at the first run that diverges.
    """
    parts = []
    for each in stability:
        for metric in ("distance", "bellman_error"):
            ranked = np.sort(np.nan_to_num(each.curve(metric), nan=np.inf), axis=0)
            spread = {"median": ranked[(len(ranked) - 1) // 2], "smallest": ranked[0], "largest": ranked[-1]}
            labels = each.labels | {"metric": metric, "step": each.cell.setting.objective.checkpoints}
            parts.append(pd.DataFrame(labels | {"diverged": np.isinf(ranked).sum(axis=0)} | spread))
    return pd.concat(parts, ignore_index=True).drop(columns=["experiment", "variant"])


def tables(evidence: Evidence) -> Tables:
    arms = evidence.of("stability")
    limit = evidence.design.runaway_radii * arms[0].labels["radius"]
    fits = {("runaway", each.cell.arm): share_interval(~(each.final("distance") <= limit)) for each in arms}
    return with_fits("stability", stability_table(arms), fits)
