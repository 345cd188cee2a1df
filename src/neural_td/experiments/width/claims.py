"""The claims on the lemmas behind the 1/√m term, and on the part of the error that it stands for."""

from neural_td.analysis.claims import INVERSE_ROOT, Claim, Rule, below, fitted

_LARGE_OUTPUT = "the output weights b are √m times as large as §2.4 allows"
_FAR_TEACHER = "the teacher's distance and the radius grow as √m"


def _slope(text: str, source: str, statistic: str, fit: str, control: str, rule: Rule = INVERSE_ROOT) -> Claim:
    """A claim about the log-log slope of the quantity `fit` against width, under the `ntk` scaling."""
    return Claim(text, source, f"{statistic}, under ntk", rule, fitted(fit, "ntk"), control, evidence="width-slopes")


CLAIMS = {
    "gradient": _slope(
        "The gradient does not grow with width",
        "Lemma A.10",
        "slope of ‖∇V‖ against m",
        "gradient_norm",
        _LARGE_OUTPUT,
        below(1 / 6, 1 / 3),
    ),
    "hessian": _slope(
        "The Hessian shrinks about as 1/√m", "Lemma A.11", "slope of ‖∇²V‖ against m", "hessian_norm", _LARGE_OUTPUT
    ),
    "drift": _slope(
        "The gradient's drift shrinks about as 1/√m",
        "Lemma A.11",
        "slope of ‖∇V(θ*) − ∇V(θ₀)‖ against m",
        "drift",
        _FAR_TEACHER,
    ),
    "nonlinear_part": _slope(
        "Nonlinearity's effect on 𝒩 shrinks at least as 1/√m",
        "ours",
        "slope against m of the mean gap in 𝒩 between the network and its linearisation",
        "nonlinear_part",
        _FAR_TEACHER,
    ),
}
