"""Test the 1/√m term: the gradient, its drift, the Hessian and the error against width, at one distance from θ0."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_width.csv", "theory_fits.csv"),
    figures=("width_terms",),
    design={"depth": 3, "distance": 2.0, "radius": 4.0, "hessian_states": 4, "path_steps": 50, "path_step_size": 0.5},
)
