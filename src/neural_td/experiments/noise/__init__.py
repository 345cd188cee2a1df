"""Test Theorem 3.1's terms in α: the floor that sampling noise leaves at a constant step.

Runs are measured once they have settled, and most start at θ*, so the bound's first term adds nothing.
"""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_noise.csv", "theory_fits.csv"),
    figures=("noise",),
    design={
        "width": 16,
        "depth": 2,
        "step_sizes": [0.01, 0.03, 0.1, 0.3],
        "laziness": 0.8,  # of the chain on which α is varied, so that Markov samples differ from i.i.d. ones
        "radius": 4.0,
        "small_radius": 1.0,  # too small for V*, as in the test of the mixing time
        "gammas": [0.8, 0.9, 0.95, 0.98],
        "step_size": 0.1,  # at which γ is varied
        "length": 0.03,  # α(1 − γ)T, in units of `theory.steps`, so that every run has as long to settle
    },
)
