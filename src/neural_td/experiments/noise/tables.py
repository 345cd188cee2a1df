"""The tables of the noise floor, and of its log-log slopes against α and against 1/(1 - γ)."""

from neural_td.analysis.chain_tables import slope, summary, with_fits
from neural_td.analysis.evidence import Evidence, Tables


def tables(evidence: Evidence) -> Tables:
    rows, fits = evidence.on_chains("noise"), {}
    for (case, update), own in rows.groupby(["case", "update"], sort=False):
        if own["step_size"].nunique() > 1:
            fits["noise_in_step", f"{case}, {update}"] = slope(own, "step_size", "floor")
        else:
            own = own.assign(horizon=1 / (1 - own["gamma"]))
            fits["noise_in_horizon", f"{case}, {update}"] = slope(own, "horizon", "per_reward")
    return with_fits("noise", summary(rows, ["case", "update", "step_size", "gamma"]).dropna(subset="mean"), fits)
