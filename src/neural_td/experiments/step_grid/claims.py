"""The claim that a constant radius still wins once step sizes are tuned."""

from neural_td.analysis.claims import LOWER, Claim, pooled

CLAIMS = {
    "tuned": Claim(
        "A constant radius wins when both step sizes are tuned",
        "ours",
        "true value error, constant ÷ decaying, each at its own best step size",
        LOWER,
        pooled("tuned", "constant", variant="tuned on value_error"),
        control="radii at which the decaying ball is the larger one",
        evidence="tuned",
    ),
}
