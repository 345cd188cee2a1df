"""The tables that compare the two arms under each variation."""

from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    return evidence.compared(experiment="sensitivity")
