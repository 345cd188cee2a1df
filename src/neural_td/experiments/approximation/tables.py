"""The table of the approximation error ε and of TD's error, over seeds."""

from neural_td.analysis.chain_tables import summary
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows = evidence.on_chains("approximation")
    return {"theory_approximation.csv": summary(rows, ["scaling", "arm", "width", "omega"])}
