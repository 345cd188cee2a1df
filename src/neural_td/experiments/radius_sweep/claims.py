"""The claims that wider networks need no smaller radius."""

import pandas as pd

from neural_td.analysis.claims import Claim, below, interval_of, largest
from neural_td.analysis.results import ALL_TASKS, Results, where
from neural_td.experiments.radius_sweep import EXPERIMENT

_SHRINKING = "rewards that shrink as 1/m, so that wider networks have less way to go"


def _exponents(results: Results) -> pd.DataFrame:
    return results.table("radius_exponent.csv", task=ALL_TASKS)


CLAIMS = {
    "exponent": Claim(
        "In short runs, the wider of our networks need no smaller radius",
        "ours",
        "the power p in “smallest adequate radius ∝ m^−p”, averaged over tasks, where adequate means "
        f"{EXPERIMENT.design['headline']}",
        below(0),
        lambda results: interval_of(where(_exponents(results), definition=EXPERIMENT.design["headline"])),
        control=_SHRINKING,
        evidence="exponents",
    ),
    "definitions": Claim(
        "They need no smaller radius however “adequate” is defined",
        "ours",
        "the largest p over the meanings of “adequate”",
        below(0),
        lambda results: largest(_exponents(results), "estimate"),
        control=_SHRINKING,
        evidence="exponents",
    ),
}
