"""The tables of the share of runs that converge, and of the slope in m of the farthest start that does."""

from neural_td.analysis.chain_tables import fits_table, slope, summary
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows = evidence.on_chains("conjecture")
    deepest = rows[rows["depth"] == rows["depth"].max()].drop_duplicates(["seed", "width"])
    return {
        "theory_conjecture.csv": summary(rows, ["depth", "width", "reach"]),
        "theory_fits.csv": fits_table({("conjecture", "edge"): slope(deepest, "width", "edge")}),
    }
