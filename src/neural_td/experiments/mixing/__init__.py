"""Test Theorem 3.1 (b): the extra error of Markov over i.i.d. sampling, against the mixing time.

The ball must be too small for V*. Where TD reaches V*, each δ has mean 0 given the past, so that successive updates
are uncorrelated however slowly the chain mixes.
"""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_mixing.csv", "theory_fits.csv"),
    figures=("mixing",),
    design={
        "width": 16,
        "depth": 2,
        "radius": 1.0,
        "laziness": [0.0, 0.5, 0.8, 0.9, 0.97],
        "length": 5,  # T, in units of `theory.steps`
        "least_mixings": 100,  # a run of fewer mixing times than this tests nothing
    },
)
