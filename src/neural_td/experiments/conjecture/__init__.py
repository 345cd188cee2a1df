"""Test the paper's closing conjecture: unprojected TD converges from within O(√m) of θ*.

It names no constant, so no single distance can test it. We measure instead how the edge, the farthest start that
converges, grows with m.
"""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_conjecture.csv", "theory_fits.csv"),
    figures=("conjecture",),
    design={
        "widths": [8, 32, 128],
        "depths": [1, 3],  # the claim is about the last
        "reaches": [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0],  # ‖θ0 - θ*‖/√m
        "halvings": 2,  # of the gap between the farthest reach that converges and the next
        "converged": 0.05,  # a run has converged when 𝒩 has fallen to this share of its start
        "first_step": 0.3,  # the step falls in a line from this to 0
        "length": 2,  # T, in units of the longest of `theory.horizons`
        "least_found": 0.8,  # with a smaller share of edges between two of the reaches, nothing is tested
    },
)
