"""Test the rate of Theorem 3.1 with ε = 0: the time-averaged 𝒩 against the horizon T."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_rate.csv", "theory_fits.csv"),
    figures=("rate",),
    design={"width": 64, "depth": 2, "distance": 2.0, "radius": 4.0},
)
