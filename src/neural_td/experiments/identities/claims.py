"""The claims that the identities hold up to rounding, and only where the paper says."""

from neural_td.analysis.claims import Claim, above, below, exact, largest_found
from neural_td.analysis.results import Results
from neural_td.analysis.statistics import Interval


def _least_gap(results: Results) -> Interval:
    """The smallest gap between the mean-path update and a gradient step, on chains that are not reversible."""
    gaps = results.table("theory_identities.csv", quantity="gradient_step")
    return exact(gaps[gaps["family"] != "reversible"]["smallest"].min())


def _identity(text: str, source: str, statistic: str = "the largest relative residual", **rows: str) -> Claim:
    """The claim that the residuals in these rows of the table are no more than rounding errors."""
    control = "the states are weighted equally, instead of by μ"
    return Claim(
        text, source, statistic, below(1e-10, 1e-6), largest_found("identities", **rows), control, "identities"
    )


CLAIMS = {
    "lemma": _identity("The TD form equals −𝒩", "Lemma A.1", quantity="lemma"),
    "splitting": _identity("Linear TD is a gradient splitting", "Eq. 9, with its sign changed", quantity="splitting"),
    "reversible": _identity(
        "Reversible chains: mean path descends ∇𝒩",
        "§1, §4",
        "the largest relative gap between the mean-path update and −½∇𝒩",
        quantity="gradient_step",
        family="reversible",
    ),
    "irreversible": Claim(
        "Other chains: it is no gradient step",
        "§1, §4",
        "the smallest such gap on chains that are not reversible",
        above(1e-6, 1e-10),
        _least_gap,
        control="γ = 0, where TD is regression on any chain",
        evidence="identities",
    ),
}
