"""The tables of TD's scatter, and of its log-log slopes against the mixing time."""

from neural_td.analysis.chain_tables import slope, summary, with_fits
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows = evidence.on_chains("mixing")
    fits = {("mixing", name): slope(rows, "mixing_time", name) for name in ("scatter_ratio", "markov_scatter")}
    return with_fits("mixing", summary(rows, ["family", "laziness"]), fits)
