"""Warnings that an evaluation may be less reliable than its numbers say."""

from collections.abc import Iterator

import numpy as np

from neural_td.analysis.wording import counted, percent
from neural_td.evaluation.accuracy import Accuracy
from neural_td.evaluation.data import KFoldData
from neural_td.evaluation.start_value import StartValue
from neural_td.logs import Log

FEW_EPISODES, _MUCH_UNLOGGED, _SOME_UNLOGGED = 20, 0.5, 0.01


def _drifting_feature(log: Log) -> int | None:
    """The index of a feature that is still drifting when episodes are truncated, or None.

    In nine tenths of those episodes, it ends well outside the range that it had earlier in the episode.
    """
    segments = np.c_[log.starts, log.ends][~log.terminated[log.ends - 1]][:200]
    margin, passes = 0.05 * np.ptp(log.states, axis=0), []
    for start, stop in segments:
        before, last = log.states[start : start + max(1, 3 * (stop - start) // 4)], log.next_states[stop - 1]
        passes.append((last > before.max(axis=0) + margin) | (last < before.min(axis=0) - margin))
    shares = np.mean(passes, axis=0)
    return int(shares.argmax()) if len(segments) >= 3 and shares.max() >= 0.9 else None


def _horizon_warnings(log: Log, unlogged: float) -> Iterator[str]:
    """Warn of what the log cannot show: rarer rewards, and the future after its episodes are truncated."""
    past = f"{percent(unlogged)} of the discounted future lies past the ends of the logged episodes"
    if np.ptp(log.rewards) == 0 and not (log.terminated.any() and log.rewards.any()):
        yield "Every reward is the same, so a rarer outcome would not show in the interval."
    elif unlogged > _SOME_UNLOGGED and (feature := _drifting_feature(log)) is not None:
        name = log.source.features[feature] if log.source.features else f"feature {feature}"
        yield (
            f"{past}, where {name} is still moving on to states that the log lacks. If it bears on the rewards, the "
            "values may be far more wrong than the interval and the error say. Log longer episodes."
        )
    elif unlogged > _MUCH_UNLOGGED:
        yield f"{past}. The numbers assume that the policy stays among states like the logged ones."


def warnings_about(data: KFoldData, start: StartValue | None, accuracy: Accuracy) -> Iterator[str]:
    """Yield a message for each reason to distrust the policy's value or the stated error."""
    log, lengths = data.log, data.log.lengths
    if start is None:
        yield (
            "The start states are unknown, and so is the policy's value. To get it, keep each episode's rows in order, "
            "with each next state equal to the following row's state."
        )
        return
    if len(log.breaks) and (lengths[np.isin(log.ends, log.breaks)] < lengths.max()).any():
        yield (
            f"After {counted(len(log.breaks), 'row')} the state jumps with no flag, and the next row is taken for a "
            "start. If rows are missing or were sorted, the policy's value is wrong."
        )
    if len(lengths) < FEW_EPISODES:
        yield (
            f"The log is too small to tell how far to trust it: with {counted(len(lengths), 'episode')}, the interval "
            f"and the error may both be too low, and hold for these start states alone. Log {FEW_EPISODES} or more."
        )
    elif accuracy.error > accuracy.spread > 1e-4 * abs(data.level):
        yield (
            "The values' error is larger than their differences. The log may be too small to tell its states apart, or "
            "they may all be worth the same, or lack something that matters, such as a clock."
        )
    yield from _horizon_warnings(log, start.unlogged)
