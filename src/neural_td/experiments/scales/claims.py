"""The claims that one radius serves every width, for each of the paper's two networks.

The paper asks only that the radius need not shrink. That it need not grow either is what its theorem takes to say
something at large widths.
"""

from neural_td.analysis.claims import Claim, Untested, below
from neural_td.experiments.scales.quantities import exponent

_NOTHING_LEARNED = Untested("on no task does every width beat a flat prediction")


def _is_enough(scaling: str, network: str, control: str) -> Claim:
    return Claim(
        f"A constant radius is nearly enough for the network of {network}",
        "ours",
        f"the exponent p in needed radius ∝ mᵖ under {scaling}, where a constant radius gives 0 and √m gives 0.5",
        below(1 / 6, 1 / 3),
        lambda results: exponent(results, scaling) or _NOTHING_LEARNED,
        control=control,
        evidence="scales-needed",
    )


CLAIMS = {
    "enough_ntk": _is_enough("ntk", "Appendix B.2", "values that grow as √m"),
    "enough_literal": _is_enough("literal", "§2.4 and Theorem 3.1, as printed", "values that shrink faster than 1/√m"),
}
