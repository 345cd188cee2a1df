"""The tables of the time-averaged 𝒩, and of its log-log slope in T, over all horizons and over the longer half."""

import numpy as np

from neural_td.analysis.chain_tables import slope, summary, with_fits
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows, fits = evidence.on_chains("rate"), {}
    horizons = np.unique(rows["horizon"])
    middle = horizons[(len(horizons) - 1) // 2]
    for update, own in rows.groupby("update", sort=False):
        fits["rate", update] = slope(own, "horizon", "average")
        fits["late_rate", update] = slope(own[own["horizon"] >= middle], "horizon", "average")
    return with_fits("rate", summary(rows, ["update", "horizon"]), fits)
