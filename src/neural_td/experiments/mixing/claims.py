"""The claim that the extra error of Markov sampling grows as the mixing time.

The paper bounds it by the mixing time; that the bound is reached is our claim.
"""

from neural_td.analysis.claims import Claim, Untested, above, fitted
from neural_td.analysis.results import Results
from neural_td.analysis.statistics import Interval


def _slope(results: Results) -> Interval | Untested:
    """The slope of Markov ÷ i.i.d. scatter, which is untested if the runs are too short for the slowest chain."""
    found, design = fitted("mixing", "scatter_ratio")(results), results.designs["mixing"]
    slowest = results.table("theory_mixing.csv", quantity="mixing_time")["largest"].max()
    if design.length * results.study.theory.steps < design.least_mixings * slowest:
        return Untested(f"the runs last fewer than {design.least_mixings} mixing times", found)
    return found


CLAIMS = {
    "mixing": Claim(
        "Markov ÷ i.i.d. noise grows about as the mixing time",
        "ours",
        "slope against the mixing time of Markov ÷ i.i.d. scatter about the end of the mean path, in 𝒩",
        above(2 / 3, 1 / 3),
        _slope,
        control="the ball is large enough to hold V*, so that successive TD errors are uncorrelated",
        evidence="mixing",
    ),
}
