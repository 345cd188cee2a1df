"""The claim that a constant radius wins under every variation."""

from neural_td.analysis.claims import LOWER, Claim, Untested, largest
from neural_td.analysis.results import ALL_TASKS, Results
from neural_td.analysis.statistics import Interval
from neural_td.analysis.wording import listed


def _worst_variation(results: Results) -> Interval | Untested:
    """The largest ratio of value errors over the variations. A tie leaves the claim untested, unless it is refuted."""
    rows = results.table("pooled_comparison.csv", experiment="sensitivity", task=ALL_TASKS, metric="value_error")
    tied = (rows["outcome"] == "tie") | (rows["no_power"] == "neither ball binds")
    tested = (rows["cells"] > 0) & (tied | (rows["no_power"] == ""))
    rows, tied = rows[tested], tied[tested]
    if rows.empty:
        return Untested("under no variation can the arms be told apart")
    worst = largest(rows[~tied], "ratio")
    if tied.any() and LOWER.verdict(worst.ci_low, worst.ci_high) != "contradicted":
        return Untested(listed(rows[tied]["variant"]), largest(rows, "ratio"), heading="a tie under")
    return worst


CLAIMS = {
    "variations": Claim(
        "A constant radius wins under every variation in which an arm learns",
        "ours",
        "the largest ratio of true value errors, constant ÷ decaying, as one choice changes at a time",
        LOWER,
        _worst_variation,
        control="radii at which the decaying ball is the larger one, and radii so small that both always bind",
        evidence="variations",
    ),
}
