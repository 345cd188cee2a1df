"""The tables of the theorem's quantities, and of the share of ‖θ − θ*‖² that remains at the longest horizon."""

from neural_td.analysis.chain_tables import summary, with_fits
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.statistics import mean_interval


def tables(evidence: Evidence) -> Tables:
    rows = evidence.on_chains("single_layer")
    longest = rows[rows["horizon"] == rows["horizon"].max()]
    left = mean_interval(longest.groupby("seed")["distance_left"].mean().to_numpy())
    signed = ("sigma_squared", "numerator", "threshold", "printed_allowance", "allowance", "cap")
    fits = {("single_layer", "distance_left"): left}
    return with_fits("single_layer", summary(rows, ["width", "horizon"], signed), fits)
