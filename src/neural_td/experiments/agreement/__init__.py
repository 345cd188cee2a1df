"""Test whether the Bellman error ranks arms as the true error does, on the runs of `main` and `sensitivity`."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment("robustness", tables=("disagreement.parquet",), figures=("metric_agreement",))
