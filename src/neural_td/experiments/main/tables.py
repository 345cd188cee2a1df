"""The tables of the grid's learning curves, and of its arms compared seed by seed."""

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.summaries import curve_summary


def tables(evidence: Evidence) -> Tables:
    curves = {"curve_summary.parquet": curve_summary(evidence.of("main"))}
    return curves | evidence.compared(evidence.study.baseline, experiment="main")
