"""Test the ε term of Theorem 3.1: how far from the best network in the ball TD settles, as V* moves out of the ball."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_floor.csv", "theory_fits.csv"),
    figures=("floor",),
    design={
        "width": 16,
        "depth": 2,
        "radius": 2.0,  # the same throughout, since the bound's constants depend on it
        "reaches": [1.2, 1.3, 1.5, 1.8],  # the teacher's distance from θ0, in radii
        "least_epsilon": 1e-4,  # below this the ball holds V* after all, and log ε is only rounding
        "steps": 3000,
        "step_size": 1.0,
    },
)
