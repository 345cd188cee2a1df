"""The claim that TD can run away without projection, which is why the paper projects."""

from neural_td.analysis.claims import Claim, above, fitted
from neural_td.experiments.stability import EXPERIMENT

_RADII = EXPERIMENT.design["runaway_radii"]
CLAIMS = {
    "runaway": Claim(
        "Without projection, TD can run away",
        "§2.5",
        f"the share of unprojected runs that diverge, or end {_RADII} of the ball's radii from θ₀",
        above(0.5),
        fitted("runaway", "unprojected"),
        control="the same runs with a short step",
        evidence="stability",
    ),
}
