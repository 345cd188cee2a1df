"""Measure how well the best network in the ball fits V*, beside the error at which TD settles."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_approximation.csv",),
    figures=("approximation",),
    design={"depth": 2, "step_size": 0.1, "radii": [2.0, 4.0, 8.0, 16.0, 32.0]},
)
