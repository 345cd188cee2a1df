"""The claims on Theorem B.1, as printed and with the positive numerator N that its proof uses."""

from neural_td.analysis.claims import Claim, Untested, above, exact, largest_found
from neural_td.analysis.results import Results
from neural_td.analysis.statistics import Interval

_CONTROL = "a nearly linear activation at width 1, with a λ that makes N positive"


def _least_margin(results: Results) -> Interval | Untested:
    """The least margin by which the starting distance lies under event A's threshold, as that event needs."""
    distance = results.designs["single_layer"].distance
    least = results.table("theory_single_layer.csv").groupby(["quantity", "width"])["smallest"].min()
    covered = least["printed_allowance"] > distance**2
    if not covered.any():
        return Untested("at no width did the networks meet the theorem's hypothesis")
    return exact(least["threshold"][covered].min() - distance)


CLAIMS = {
    "event": Claim(
        "Theorem B.1 as printed: the weights can stay within its threshold of θ* for ever (its “event A”)",
        "Theorem B.1",
        "that threshold less ‖θ₀ − θ*‖, at its smallest over the widths that meet the hypothesis; the threshold is in "
        "proportion to a number N, which is negative unless the steps 1/(λ(t + 1)) have a large divisor λ",
        above(0),
        _least_margin,
        control=_CONTROL,
        evidence="theorem-b1",
    ),
    "premises": Claim(
        "Theorem B.1 with a positive threshold (N > 0): some start is near enough to meet its hypothesis",
        "Theorem B.1",
        "the most that it allows for E‖θ₀ − θ*‖², over the networks tried, all step divisors λ, and all chances δ that "
        "event A fails (that δ is not the TD error)",
        above(0),
        largest_found("single_layer", quantity="allowance"),
        control=_CONTROL,
        evidence="theorem-b1",
    ),
}
