"""The claims that, on a harder problem, a network of middle width can do what a linear one cannot."""

from functools import partial

from neural_td.analysis.claims import LOWER, Claim, interval_of
from neural_td.analysis.results import Results
from neural_td.analysis.statistics import Interval
from neural_td.experiments.capacity import EXPERIMENT, LONGER_FIT, LSTD, NETWORK
from neural_td.experiments.long.needed import middle_width

_MIDDLE = f"at the width nearest {EXPERIMENT.design['middle_width']} under ntk"


def _against(model: str, other: str, results: Results) -> Interval:
    """A model's value error at the middle width ÷ another's."""
    width = middle_width(results.study.long_runs.widths, results.designs["capacity"])
    wanted = {"model": model, "scaling": "ntk", "width": width, "quantity": f"error ÷ {other}"}
    return interval_of(results.table("long_capacity.csv", **wanted), "ratio")


CLAIMS = {
    "beats_features": Claim(
        "On the linear-quadratic problem, the network beats its own first gradients as features",
        "ours",
        f"final true value error without a ball {_MIDDLE}, ÷ that of LSTD on its gradients at θ₀",
        LOWER,
        partial(_against, NETWORK, LSTD),
        control="LSTD with a ridge too large to learn, and a network with too few steps",
        evidence="capacity-ratios",
    ),
    "holds_more": Claim(
        "On the linear-quadratic problem, a ball holds a better network at a middle width than at infinite width",
        "§4",
        f"true value error of the best fit in a fixed ball {_MIDDLE}, ÷ that of the infinite network",
        LOWER,
        partial(_against, LONGER_FIT, "infinite"),
        control="a smaller ball for the one network, and for the other",
        evidence="capacity-ball",
    ),
}
