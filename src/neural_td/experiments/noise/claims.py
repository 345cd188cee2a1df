"""The claims on Theorem 3.1's noise term, O(α)/(1 - γ)².

A floor of O(α) has a log-log slope of at least 1 as α goes to 0, and is judged by thirds as the other slopes are. The
power of 1 - γ is measured but is no claim, since at θ* no chain could exceed it.
"""

from neural_td.analysis.claims import Claim, above, fitted


def _in_step(sampling: str, source: str, where: str, series: str) -> Claim:
    return Claim(
        f"The floor at a constant step is O(α), {sampling}",
        source,
        f"slope against α of 𝒩 over the second half of a run, {where}",
        above(2 / 3, 1 / 3),
        fitted("noise_in_step", series),
        control="a ball so small that it, and not the step size, sets the floor",
        evidence="noise-slopes",
    )


CLAIMS = {
    "noise_iid": _in_step("i.i.d.", "Theorem 3.1 (a)", "which starts at θ*", "realisable, iid"),
    "noise_markov": _in_step(
        "Markov", "Theorem 3.1 (b)", "from where the mean path rests in a ball too small for V*", "small ball, markov"
    ),
}
