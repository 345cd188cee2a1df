"""How far the state moves in each row. A reset often shows as a jump."""

import numpy as np

from neural_td.core.arrays import Flags, Floats
from neural_td.logs.flags import SEVERAL, after, before
from neural_td.logs.timeline import Timeline


class Motion:
    """The lengths of a log's steps, with each feature in units of its range.

    Attributes:
        lengths: The distance from each row's state to its next state.
        ordinary: The rows that are neither an end nor the row after one.
        long_step: The length that nine tenths of the ordinary moves stay within.
        jumps: The rows whose step is more than twice that long.
        discrete: Whether most rows have a state that another row has too.
    """

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, ranges, ends = timeline, np.ptp(timeline.states, axis=0), timeline.ends
        self._scales = np.where(ranges > 0, ranges, 1)
        self.lengths = self.distances(timeline.states, timeline.next_states)
        self.ordinary = ~(ends | after(ends) | timeline.last | timeline.overrun)
        usual = ends if ends.mean() > 0.5 else self.ordinary & ~before(ends)  # a flag may be inverted, or a row off
        moves = self.lengths[usual & (self.lengths > 0)]
        self.long_step = float(np.quantile(moves, 0.9)) if len(moves) else np.inf
        self.jumps = self.lengths > 2 * self.long_step
        states = timeline.here[:100_000]
        self.discrete = len(np.unique(states)) < len(states) / 2

    def scaled(self, states: Floats) -> Floats:
        return states / self._scales

    def distances(self, states: Floats, others: Floats) -> Floats:
        """The distance between pairs of states."""
        features = zip(states.T, others.T, self._scales, strict=True)
        return np.sqrt(sum(((a - b) / scale) ** 2 for a, b, scale in features))

    def stays_close(self, rows: Flags) -> bool:
        """Whether these rows clearly hold no reset: each leads far closer to its own state than to the others'."""
        tried, timeline = np.flatnonzero(rows & ~np.isnan(self.lengths))[:2000], self._timeline
        if len(tried) < SEVERAL:
            return len(tried) > 0 and np.isfinite(self.long_step) and not self.jumps[tried].any()
        others = timeline.next_states[np.random.default_rng(0).permutation(tried)]
        far, own = np.median(self.distances(timeline.states[tried], others)), np.median(self.lengths[tried])
        return bool(own < far / 2 and self.jumps[tried].mean() < 0.5)
