"""The table of the mean curves of a user's metrics."""

import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.leading import leading_cells
from neural_td.analysis.results import where
from neural_td.analysis.summaries import curve_summary


def tables(evidence: Evidence) -> Tables:
    curves = [curve_summary([cell]).assign(**labels) for labels, cell in leading_cells(evidence, evidence.finished)]
    return {"metric_curves.csv": where(pd.concat(curves, ignore_index=True), metric=list(evidence.study.metrics))}
