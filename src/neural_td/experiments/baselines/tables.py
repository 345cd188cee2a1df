"""The tables that compare each baseline with the constant arm."""

from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    return evidence.compared(experiment="baselines")
