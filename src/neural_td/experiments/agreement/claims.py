"""The claim that the Bellman error ranks arms as the true value error does."""

from neural_td.analysis.claims import UNKNOWN, Claim, below
from neural_td.analysis.results import Results
from neural_td.analysis.statistics import Interval, share_of_pairs


def _opposite(results: Results) -> Interval:
    """The share of paired runs that the two errors rank in opposite ways."""
    ranked = results.table("disagreement.parquet", experiment="main", ranked=True)
    if ranked.empty:
        return UNKNOWN
    units = ranked["policy" if ranked["policy"].nunique() > 1 else "seed"]
    return share_of_pairs(ranked["opposite"].to_numpy(), units.to_numpy())


CLAIMS = {
    "metric": Claim(
        "Bellman error ranks arms as value error does",
        "ours",
        "the share of paired runs in which the two rank constant and decaying in opposite ways",
        below(0.05),
        _opposite,
        control="γ = 0, where the Bellman error is the value error squared",
        evidence="metric_agreement",
    ),
}
