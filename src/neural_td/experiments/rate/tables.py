"""The tables of the time-averaged 𝒩, and of its log-log slope in T, over all horizons and over the longer half."""

import numpy as np

from neural_td.analysis.chain_tables import fits_table, slope, summary
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows, fits = evidence.on_chains("rate"), {}
    horizons = np.unique(rows["horizon"])
    middle = horizons[(len(horizons) - 1) // 2]
    for update, own in rows.groupby("update", sort=False):
        fits["rate", update] = slope(own, "horizon", "average")
        fits["late_rate", update] = slope(own[own["horizon"] >= middle], "horizon", "average")
    return {"theory_rate.csv": summary(rows, ["update", "horizon"]), "theory_fits.csv": fits_table(fits)}
