"""The claim that the conjecture of §6 holds.

That is a log-log slope of at least ½. The thresholds lie a third and two thirds of the way from ½ to 0.
"""

from neural_td.analysis.claims import Claim, Untested, above, fitted
from neural_td.analysis.results import Results
from neural_td.analysis.statistics import Interval
from neural_td.experiments.conjecture import EXPERIMENT


def _slope(results: Results) -> Interval | Untested:
    """The slope in m of the farthest start that converges, unless that too often lies outside the range tried.

    The starts are multiples of √m, so the ends of their range would give ½ whatever TD did.
    """
    design = results.designs["conjecture"]
    found = results.table("theory_conjecture.csv", quantity="edge_found", depth=max(design.depths))
    if found["mean"].mean() < design.least_found:
        return Untested("too often, the farthest start that converges lay outside the range that was tried")
    return fitted("conjecture", "edge")(results)


_DEPTH = max(EXPERIMENT.design["depths"])
CLAIMS = {
    "conjecture": Claim(
        f"Unprojected TD's reach grows at least as √m, at depth {_DEPTH}",
        "§6",
        f"slope against m of the farthest start that cuts 𝒩 to {EXPERIMENT.design['converged']:.0%}, at depth {_DEPTH}",
        above(1 / 3, 1 / 6),
        _slope,
        control="TD is kept in a ball of one radius at every width",
        evidence="conjecture",
    ),
}
