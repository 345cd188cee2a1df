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
        "Theorem B.1 as printed: its event A can happen",
        "Theorem B.1",
        "event A's threshold less ‖θ₀ − θ*‖, at its smallest over the widths that meet the hypothesis",
        above(0),
        _least_margin,
        control=_CONTROL,
        evidence="theorem-b1",
    ),
    "premises": Claim(
        "Theorem B.1 with N > 0: its hypothesis can hold",
        "Theorem B.1",
        "the most that it allows for E‖θ₀ − θ*‖² while N > 0, over all λ, δ and networks tried",
        above(0),
        largest_found("single_layer", quantity="allowance"),
        control=_CONTROL,
        evidence="theorem-b1",
    ),
}
