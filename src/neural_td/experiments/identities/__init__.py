"""Check Lemma A.1, gradient splitting (Eq. 9), and when the mean-path update is a gradient step."""

from neural_td.study.experiment import Experiment

EXPERIMENT = Experiment(
    "theory",
    tables=("theory_identities.csv", "theory_figure1.csv"),
    figures=("figure1", "identities"),
    design={"width": 64, "depth": 3},
)
