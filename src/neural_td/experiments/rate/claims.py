"""The claims on the rate of Theorem 3.1. An experiment can agree with a bound, but never prove it."""

from neural_td.analysis.claims import INVERSE_ROOT, Claim, fitted


def _rate(update: str, name: str, source: str) -> Claim:
    """The claim that one kind of update converges as 1/√T."""
    statistic = "slope of the time-averaged 𝒩 against T over the longer half of the horizons, with α = 1/√T"
    text, control = (
        f"The bound's first term: mean 𝒩 falls about as 1/√T, {name}",
        "the ball is too small to hold the teacher",
    )
    return Claim(text, source, statistic, INVERSE_ROOT, fitted("late_rate", update), control, evidence="rate-slopes")


CLAIMS = {
    "iid": _rate("iid", "i.i.d.", "Theorem 3.1 (a)"),
    "markov": _rate("markov", "Markov", "Theorem 3.1 (b)"),
    "mean_path": _rate("mean_path", "mean path", "ours"),
}
