"""The outputs of every engine, and how its raw measurements become metrics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neural_td.core.arrays import Flags, Floats, check_choice
from neural_td.core.metrics import METRICS, Checkpoint, Terms, less_noise, means, projected_bellman_error
from neural_td.core.projections import total_radius
from neural_td.engines.interface import Learner, Problem

_RELEASED_COLUMNS = ("bellman_error", "value_error", "n_error", "running_td_error", "distance", "gradient_difference")


def diverged(measured: Any) -> Flags:
    """Return whether a run has diverged, given a mapping from each metric's name to its values.

    It needs two metrics to be NaN: a user's method has no distance, and a run without held-out data has no errors.
    """
    return np.isnan(measured["distance"]) & np.isnan(measured["bellman_error"])


@dataclass(frozen=True, eq=False)
class Outcome:
    """The result of one TD run: its learning curves and its final weights.

    Attributes:
        measured: Each metric by name, with an entry per checkpoint. Entries are NaN once the run has diverged.
        offsets: The change in the weights, θ_T - θ0, as a matrix for each layer.
    """

    measured: dict[str, Floats]
    offsets: list[Floats]

    def curve(self, metric: str) -> Floats:
        """Get one metric's learning curve.

        Args:
            metric: The metric's name, such as `n_error`, `value_error`, `bellman_error` or `distance`.

        Returns:
            Its value at each checkpoint.

        Raises:
            ValueError: If there is no such metric. The message lists the names.
        """
        check_choice("metric", metric, self.measured)
        return self.measured[metric]

    @property
    def diverged(self) -> Flags:
        """Whether the run had diverged by each checkpoint, as a boolean array."""
        return diverged(self.measured)

    @property
    def curves(self) -> Floats:
        """The six metrics of release 0.1.0 as one array, for programs that were written against that release.

        It has a row per checkpoint. The columns are `bellman_error`, `value_error`, `n_error`, `running_td_error`,
        `distance` and `gradient_difference`.
        """
        return np.stack([self.curve(name) for name in _RELEASED_COLUMNS], axis=1)


class Measurements:
    """The raw measurements that an engine records for one run, an entry per checkpoint. Unset entries stay NaN."""

    def __init__(self, learner: Learner, problem: Problem) -> None:
        self._problem, count = problem, len(problem.checkpoints)
        self.radius = total_radius(learner.ball, learner.network.width, learner.network.depth)
        self._own_metrics = problem.held_out.own_metrics if problem.held_out else {}
        self._own = {name: np.full(count, np.nan) for name in self._own_metrics}
        self.means = np.full((count, len(Terms._fields)), np.nan)
        self.running_td_error = np.full(count, np.nan)
        self.distance = np.full(count, np.nan)
        self.gradient_difference = np.full(count, np.nan)
        self._projected = np.full(count, np.nan)

    def record_values(self, index: int, values: Floats) -> None:
        """Record a checkpoint's mean error terms, given V on the held-out states."""
        assert self._problem.held_out is not None
        self.means[index] = means(values, self._problem.held_out, self._problem.gamma)
        self._projected[index] = projected_bellman_error(values, self._problem.held_out, self._problem.gamma)
        self.record_own(index, values)

    def record_own(self, index: int, values: Floats) -> None:
        """Record a checkpoint's own metrics, given V on the held-out states."""
        for name, measure in self._own_metrics.items():
            self._own[name][index] = measure(values)

    def outcome(self, offsets: list[Floats]) -> Outcome:
        """Compute every metric from the measurements, and return them with the final `offsets`."""
        at = Checkpoint(
            less_noise(Terms(*self.means.T), self._problem.held_out),
            self._problem.gamma,
            self.running_td_error,
            self.distance,
            self.gradient_difference,
            self.radius if 0 < self.radius < np.inf else np.nan,
            self._projected,
        )
        return Outcome({name: metric.measure(at) for name, metric in METRICS.items()} | self._own, offsets)
