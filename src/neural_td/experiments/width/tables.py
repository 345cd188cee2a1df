"""The tables of each quantity, and of its log-log slope against the width m."""

from neural_td.analysis.chain_tables import slope, summary, with_fits
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows, fits = evidence.on_chains("width"), {}
    for scaling, own in rows.groupby("scaling", sort=False):
        for quantity in ("gradient_norm", "hessian_norm", "drift", "nonlinear_part", "average"):
            fits[quantity, scaling] = slope(own, "width", quantity)
    return with_fits("width", summary(rows, ["scaling", "width"]), fits)
