"""Answer the paper's question in a few sentences: does a constant radius beat one that decays with width?

`bellman` and `value` are rows of `pooled_comparison.csv`: constant ÷ decaying over all tasks, on each error.
"""

import math
from collections.abc import Iterable
from typing import Any

from neural_td.paper.long_runs.exponents import counted_tasks
from neural_td.paper.reporting.findings import comparison
from neural_td.report.page.answers import Answer, about_failures
from neural_td.report.results import Results
from neural_td.report.wording import every_run_failed, failures, listed, number, percent, times
from neural_td.study.config.presets import DEMO

QUESTION = "Does a constant radius beat one that decays with width?"
_NETWORK_NAMES = {"ntk": "the usual network", "literal": "the theorem’s network as printed"}
_TOO_SMALL = (
    "This demo is too small to tell: it only shows that every stage works. The published report has the answer at full "
    "size. For what they are worth, the demo's own runs say this."
)
# The demo's numbers are noise, so the console quotes none of them.
_DEMO_ENDING = [
    "Every stage of the demo worked, from training policies to writing the report.",
    "The demo is too small to tell whether a constant radius beats one that decays with width.",
    "The published report has the answer, from the full study.",
]
_WORDS = {"lower": "yes", "higher": "no", "undecided": "undecided", "tie": "a tie", "untested": "not tested"}
_NOT_COMPARED = ("control", "unmeasured", "untested")
_ENOUGH = {"supported": "is nearly enough", "contradicted": "is not enough", "inconclusive": "is not clearly enough"}
_REMEDIES = {
    "neither ball binds": "Lower `radius`, or raise `reward_scale`, until the weights reach a ball's surface.",
    "neither arm learns": "Try another `step_size`, more `steps`, or a `radius` that suits the size of the values.",
    "within the noise of the true values": "Raise the task's `returns_per_state` or `held_out_steps`.",
    "every run diverged": "Lower `step_size` or `radius`.",
}


def _pooled(results: Results, experiment: str) -> tuple[Any, Any]:
    """Return an experiment's rows `bellman` and `value`."""
    bellman = comparison(results, "bellman_error", experiment).pooled
    value = comparison(results, "value_error", experiment).pooled
    return bellman, value


def _verdict(bellman: Any, value: Any) -> str:
    """Say whether a constant radius beats a decaying one, as the start of a sentence."""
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
        return (
            f"It depends on the error: {_WORDS[bellman.outcome]} on Bellman error, "
            f"{_WORDS[value.outcome]} on true value error"
        )
    return {"lower": "Yes", "higher": "No", "tie": "No, they tie"}.get(value.outcome, "Not measurably")


def _named(results: Results, tasks: Iterable[str]) -> str:
    """List some tasks by their names for display."""
    return listed(map(results.name, tasks))


def _runs(results: Results, experiment: str) -> str:
    """Name an experiment's runs with the tasks that its pooled ratios are over."""
    if experiment == "long":
        return f"long runs on {_named(results, results.study.long_tasks)}"
    return f"short runs on {_named(results, results.study.tasks)}"


def _first_sentence(bellman: Any, value: Any, runs: str, with_interval: bool = True) -> str:
    """Give the verdict on some `runs`, with the ratio of value errors if there is one."""
    verdict = _verdict(bellman, value)
    if value.outcome in _NOT_COMPARED or value.ratio == 1 or not 0 < value.ratio < math.inf:
        return f"{verdict}."
    separator = ";" if ":" in verdict else ":"
    if every_run_failed(value):
        return f"{verdict}{separator} in {runs}, {failures(value)}."
    ratio = times(value.ratio, value) if with_interval else f"{number(value.ratio, 2)} times"
    ending = f"a constant radius ends at {ratio} the true value error of a decaying one"
    return f"{verdict}{separator} in {runs}, {ending}.{about_failures(value)}"


def _offset_part(results: Results, value: Any) -> str:
    """Say how much of the gap in value error is an error in the mean value, and what ratio is left without it."""
    ratio = f"With each run's final values shifted to the right mean, the ratio is {number(value.shape_ratio, 2)}"
    if results.has_table("claims.csv") and len(results.table("claims.csv", id="shape", did_not_repeat=True)):
        ratio += ", though that verdict is not stable"
    if not 0 <= value.offset_share <= 1:
        return f"{ratio}."
    return f"Of that gap, {percent(value.offset_share)} comes from the mean value alone. {ratio}."


def _has_shape_ratio(value: Any) -> bool:
    return value.outcome not in _NOT_COMPARED and math.isfinite(value.shape_ratio)


def _short_runs_in_brief(results: Results, bellman: Any, value: Any) -> str:
    """Summarise the short runs, after the verdict on the long runs."""
    if not _has_shape_ratio(value):
        return f"In {_runs(results, 'main')}: {_verdict(bellman, value)}."
    ending = f"a constant radius ends at {times(value.ratio, value)} the error of a decaying one"
    return f"In {_runs(results, 'main')}, {ending}. {_offset_part(results, value)}"


def _more_on_short_runs(results: Results, bellman: Any, value: Any) -> str:
    """Follow the verdict on the short runs with their Bellman error, or with what to change if they tested nothing."""
    if bellman.outcome == "control":
        return "Give `widths` a width other than `reference_width`."
    if bellman.no_power:
        remedy = next(remedy for reason, remedy in _REMEDIES.items() if reason in bellman.no_power)
        if value.outcome == "unmeasured":
            return f"{remedy} There are no true values, since no held-out return is known."
        return remedy
    if not 0 < bellman.ratio < math.inf:
        return "Some runs diverged, so there is no finite ratio; they count as losses."
    on_bellman_error = f"The constant radius ends at {times(bellman.ratio, bellman)} the Bellman error."
    if _has_shape_ratio(value):
        return f"{_offset_part(results, value)} {on_bellman_error}"
    return on_bellman_error


def long_runs_lead(results: Results) -> bool:
    """Whether the long runs could compare the two radii. They then lead, since only they learn more than the mean."""
    return "long" in results.designs and comparison(results, "value_error", "long").pooled.outcome not in _NOT_COMPARED


def two_sentences(results: Results) -> tuple[str, str]:
    """Say whether a constant radius beats a decaying one, with the numbers."""
    bellman, value = _pooled(results, "main")
    if long_runs_lead(results):
        first = _first_sentence(*_pooled(results, "long"), _runs(results, "long"))
        return first, _short_runs_in_brief(results, bellman, value)
    return _first_sentence(bellman, value, _runs(results, "main")), _more_on_short_runs(results, bellman, value)


def _claims_on_scales(results: Results) -> dict[str, Any]:
    """Return each output scale's claim that a constant radius is enough, or none unless both have an exponent."""
    if "scales" not in results.designs:
        return {}
    claims = {scaling: results.table("claims.csv", id=f"enough_{scaling}").iloc[0] for scaling in _NETWORK_NAMES}
    return {} if any(math.isnan(claim.estimate) for claim in claims.values()) else claims


def on_scales(results: Results) -> list[str]:
    """Say for each of the paper's two networks whether a constant radius is enough, with the needed radius's power."""
    sentences = []
    for scaling, claim in _claims_on_scales(results).items():
        power = f"{number(claim.estimate, 2)} ({number(claim.ci_low, 2)} to {number(claim.ci_high, 2)})"
        sentences.append(
            f"For {_NETWORK_NAMES[scaling]}, a constant radius {_ENOUGH[claim.verdict]}: the radius that it needs goes "
            f"as the width to the power {power}, on {_named(results, counted_tasks(results, scaling))}."
        )
    return sentences


def headline(results: Results) -> list[str]:
    """Give the long runs' answer in at most two sentences, which leave the intervals to a table."""
    sentences = [_first_sentence(*_pooled(results, "long"), _runs(results, "long"), with_interval=False)]
    if claims := _claims_on_scales(results):
        tasks = counted_tasks(results, "ntk")
        place = "those tasks" if tasks == list(results.study.long_tasks) else _named(results, tasks)
        usual, as_printed = (f"{_ENOUGH[claim.verdict]} for {_NETWORK_NAMES[key]}" for key, claim in claims.items())
        sentences.append(f"On {place} a constant radius {usual}; it {as_printed}.")
    return sentences


def caveat(results: Results) -> list[str]:
    """Say that the demo cannot answer the question, if this study is the demo."""
    return [_TOO_SMALL] if results.study.study == DEMO else []


def _ending(results: Results) -> list[str]:
    """Give the question and its answer for the console, in the sentences that lead the page."""
    if results.study.study == DEMO:
        return _DEMO_ENDING
    sentences = headline(results) if long_runs_lead(results) else two_sentences(results)
    return [QUESTION, *sentences]


def answer_on_decay(results: Results) -> Answer:
    """Return the study's answer to the paper's question. It is empty if the study does not ask that.

    It does not lead if the study has a race or a method of its own, since that is then the subject, whatever else runs.
    """
    study = results.study
    if not study.asks_about_decay:
        return Answer(can_lead=False, template="", open_chapter="", lines=[], brief_lines=[], brief_paragraphs=[])
    first, _ = two_sentences(results)
    has_own_method = any(arm.method for arm in study.own_arms.values())
    return Answer(
        can_lead=not study.race.enabled and not has_own_method,
        template="answer_on_decay.html",
        open_chapter="" if "long" in results.designs else "main",  # one figure stands for the long runs
        lines=_ending(results),
        brief_lines=[],
        brief_paragraphs=[" ".join([QUESTION, first, *on_scales(results)])],
    )
