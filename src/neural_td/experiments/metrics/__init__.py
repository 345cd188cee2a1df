"""Show a user's own metrics, which every run measures. It makes no runs of its own."""

from neural_td.study.experiment import LEADING, Experiment

EXPERIMENT = Experiment(
    LEADING, tables=("metric_curves.csv",), figures=("metrics",), is_on=lambda study: bool(study.metrics)
)
