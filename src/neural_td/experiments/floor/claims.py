"""The claim that the error floor is O(ε), as in Theorem 3.1.

That is a log-log slope of at least 1. The thresholds lie a third and two thirds of the way from 1 to 0.
"""

from neural_td.analysis.claims import Claim, above, fitted

CLAIMS = {
    "epsilon": Claim(
        "TD's floor falls at least as fast as ε",
        "Theorem 3.1",
        "slope against ε of 𝒩(V(θt) − V(θ̂*)), averaged over the second half of the mean path, at one radius",
        above(2 / 3, 1 / 3),
        fitted("floor_from_best", "epsilon"),
        control="TD is kept in a ball of a tenth of the radius, which does not hold θ̂*",
        evidence="floor",
    ),
}
