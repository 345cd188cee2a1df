"""The tables of TD's error floor, and of its log-log slope against the approximation error ε."""

from neural_td.analysis.chain_tables import slope, summary, with_fits
from neural_td.analysis.claims import UNKNOWN
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows = evidence.on_chains("floor")
    outside = rows[rows["epsilon"] >= evidence.design.least_epsilon]
    fit = slope(outside, "epsilon", "floor") if len(outside) else UNKNOWN
    return with_fits("floor", summary(rows, ["reach"]), {("floor_from_best", "epsilon"): fit})
