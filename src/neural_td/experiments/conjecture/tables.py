"""The tables of the share of runs that converge, and of the slope in m of the farthest start that does."""

from neural_td.analysis.chain_tables import slope, summary, with_fits
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows = evidence.on_chains("conjecture")
    deepest = rows[rows["depth"] == rows["depth"].max()].drop_duplicates(["seed", "width"])
    fits = {("conjecture", "edge"): slope(deepest, "width", "edge")}
    return with_fits("conjecture", summary(rows, ["depth", "width", "reach"]), fits)
