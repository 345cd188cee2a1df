"""The claims that the shape of the ball matters, and that nonlinearity does."""

from neural_td.analysis.claims import HIGHER, Claim, pooled
from neural_td.experiments.baselines import CENTRED


def _one_ball_beats(part: str) -> Claim:
    """The claim that one ball around all weights beats a ball for each `part`: each layer, or each neuron."""
    return Claim(
        f"One ball beats a ball per {part}",
        "ours",
        f"true value error, per {part} ÷ one ball, at equal total radius",
        HIGHER,
        pooled("baselines", f"per {part}"),
        control=f"balls per {part} with more room in all than the one ball",
        evidence="baseline-ratios",
    )


CLAIMS = {
    "layers": _one_ball_beats("layer"),
    "neurons": _one_ball_beats("neuron"),
    "linearised": Claim(
        "Nonlinearity helps with more than the mean value",
        "ours",
        "true value error, linearised network ÷ network, in the same ball, with the values centred",
        HIGHER,
        pooled("baselines", "linearised", variant=CENTRED),
        control="a narrow network whose bounded activation cannot reach the values",
        evidence="baseline-ratios",
    ),
}
