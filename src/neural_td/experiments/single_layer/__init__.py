"""Test Theorem B.1: TD without projection, with one hidden layer."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_single_layer.csv", "theory_fits.csv"),
    figures=("single_layer",),
    design={
        "widths": [1, 4, 16, 64],  # σ_min is 0 once there are more weights than states, so some must be tiny
        "distance": 1.0,
        "step_divisor": 1.0,  # λ
        "failure_chance": 0.5,  # δ
    },
)
