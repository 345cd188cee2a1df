"""The study's answer in two sentences, for the top of the report and the end of a run."""

import math
from typing import Any

from neural_td.analysis.results import ERRORS, Results
from neural_td.analysis.wording import every_run_failed, failures, listed, number, percent, times
from neural_td.config.presets import DEMO
from neural_td.experiments.scales.quantities import counted_tasks
from neural_td.report import arm_summary
from neural_td.report.findings import comparison

QUESTION = "Does a constant radius beat one that decays with width?"
_TOO_SMALL = (
    "This demo is too small to tell: it only shows that every stage works. The published report has the answer at full "
    "size. For what they are worth, the demo's own runs say this."
)
_WORDS = {"lower": "yes", "higher": "no", "undecided": "undecided", "tie": "a tie", "untested": "not tested"}
_NOT_COMPARED = ("control", "unmeasured", "untested")
_ENOUGH = {"supported": "is nearly enough", "contradicted": "is not enough", "inconclusive": "may or may not be enough"}
_REMEDIES = {
    "neither ball binds": "Lower `radius`, or raise `reward_scale`, until the weights reach a ball's surface.",
    "neither arm learns": "Try another `step_size`, more `steps`, or a `radius` that suits the size of the values.",
    "within the noise of the true values": "Raise the task's `returns_per_state` or `held_out_steps`.",
    "every run diverged": "Lower `step_size` or `radius`.",
}


def _pooled(results: Results, experiment: str) -> tuple[Any, Any]:
    """The rows that compare constant with decaying over all tasks: on Bellman error, and on value error."""
    return tuple(comparison(results, metric, experiment).pooled for metric in ERRORS)


def _verdict(bellman: Any, value: Any) -> str:
    """Say whether a constant radius beats a decaying one, as the start of a sentence, given the rows of `_pooled`."""
    outcomes = {bellman.outcome, value.outcome}
    if outcomes <= {"control", "unmeasured"}:
        return "This study cannot say, since the two radii are the same at every width"
    if bellman.no_power:
        return f"Not tested, since {bellman.no_power}"
    if bellman.ratio == value.ratio == 1:
        return "Not tested, since the two radii give identical results"
    if value.outcome == "unmeasured":
        return f"On Bellman error: {_WORDS[bellman.outcome]}, but there are no true values to compare with"
    if len(outcomes) > 1:
        said = _WORDS[bellman.outcome], _WORDS[value.outcome]
        return f"It depends on the error: {said[0]} on Bellman error, {said[1]} on true value error"
    return {"lower": "Yes", "higher": "No", "tie": "No, they tie"}.get(value.outcome, "Not measurably")


def _first_sentence(bellman: Any, value: Any, runs: str) -> str:
    """The verdict on the "long" or the "short" runs, with the ratio of value errors if there is one."""
    verdict = _verdict(bellman, value)
    if value.outcome in _NOT_COMPARED or value.ratio == 1 or not 0 < value.ratio < math.inf:
        return f"{verdict}."
    if every_run_failed(value):
        return f"{verdict}{';' if ':' in verdict else ':'} in {runs} runs, {failures(value)}."
    ends = f"a constant radius ends at {times(value.ratio, value)} the true value error of a decaying one"
    return f"{verdict}{';' if ':' in verdict else ':'} in {runs} runs {ends}.{arm_summary.about_failures(value)}"


def _offset_part(results: Results, value: Any) -> str:
    """Say how much of the gap in value error is an error in the mean value, and what ratio is left without it."""
    ratio = f"the ratio is {number(value.shape_ratio, 2)}"
    if results.has_table("claims.csv") and len(results.table("claims.csv", id="shape", did_not_repeat=True)):
        ratio += ", though that verdict is not stable"
    if not 0 <= value.offset_share <= 1:
        return f"with the mean value corrected, {ratio}"
    return f"{percent(value.offset_share)} of that gap lies in the mean value alone, and with that corrected {ratio}"


def two_sentences(results: Results) -> tuple[str, str]:
    """Answer whether a constant radius beats a decaying one.

    The long runs come first if they could compare the two, since only they learn more than the mean value.
    """
    bellman, short = _pooled(results, "main")
    measured = short.outcome not in _NOT_COMPARED and math.isfinite(short.shape_ratio)
    if "long" in results.designs and comparison(results, "value_error", "long").pooled.outcome not in _NOT_COMPARED:
        if measured:
            ends = f"a constant radius ends at {times(short.ratio, short)} the error of a decaying one"
            second = f"In short runs {ends}; {_offset_part(results, short)}."
        else:
            second = f"In short runs: {_verdict(bellman, short)}."
        return _first_sentence(*_pooled(results, "long"), "long"), second
    if bellman.outcome == "control":
        second = "Give `widths` a width other than `reference_width`."
    elif bellman.no_power:
        second = next(remedy for reason, remedy in _REMEDIES.items() if reason in bellman.no_power)
        if short.outcome == "unmeasured":
            second += " There are no true values, since no held-out return is known."
    elif not 0 < bellman.ratio < math.inf:
        second = "Some runs diverged, so there is no finite ratio; they count as losses."
    elif measured:
        second = (
            f"On Bellman error it is {times(bellman.ratio, bellman)}; on the first, {_offset_part(results, short)}."
        )
    else:
        second = f"The constant radius ends at {times(bellman.ratio, bellman)} the Bellman error."
    return _first_sentence(bellman, short, "short"), second


def on_scales(results: Results) -> list[str]:
    """Say for which of the paper's two networks a constant radius is enough, if both needed radii were found."""
    if "scales" not in results.designs:
        return []
    claims = results.table("claims.csv").set_index("id").loc[["enough_ntk", "enough_literal"]]
    if claims["estimate"].isna().any():
        return []
    ntk, literal = (_ENOUGH[verdict] for verdict in claims["verdict"])
    first, second = (list(map(results.name, counted_tasks(results, scaling))) for scaling in ("ntk", "literal"))
    if first == second:
        where = f"on {listed(first)}"
    elif set(first) < set(second):
        where = f"on {listed(first)}, and for the second also {listed(task for task in second if task not in first)}"
    else:
        where = f"on {listed(first)} for the first, and on {listed(second)} for the second"
    powers = (f"{number(x.estimate, 2)} ({number(x.ci_low, 2)} to {number(x.ci_high, 2)})" for x in claims.itertuples())
    return [
        f"A constant radius {ntk} for the network of Appendix B.2, and {literal} for that of Theorem 3.1 as printed: "
        f"the radius that they need goes as the width to the powers {listed(powers)}, {where}."
    ]


def leads_with_decay(results: Results) -> bool:
    """Whether the answer begins with the paper's question.

    A study with a race or a method of its own is about that, whatever else it runs.
    """
    study = results.study
    return study.asks_about_decay and not study.race.enabled and not any(arm.method for arm in study.own_arms.values())


def caveat(results: Results) -> list[str]:
    """Say that the demo cannot answer the question, if this study is the demo."""
    return [_TOO_SMALL] * (results.study.study == DEMO)


def lines(results: Results) -> list[str]:
    """The questions and answers that are printed at the end of a run."""
    papers = (
        [QUESTION, *caveat(results), *two_sentences(results), *on_scales(results)]
        if results.study.asks_about_decay
        else []
    )
    last = [results.truth(), *(f"Warning: {each}" for each in results.warnings)]
    if leads_with_decay(results):
        return papers + arm_summary.sentences(results) + last
    return [arm_summary.QUESTION, *arm_summary.sentences(results), *papers[: 2 + len(caveat(results))], *last]
