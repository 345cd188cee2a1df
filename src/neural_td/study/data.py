"""One policy's episodes, scaled and sampled as a method sees them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from neural_td.core.arrays import Indices
from neural_td.core.held_out import HeldOut
from neural_td.core.scaling import InputScaler, ValueScaler
from neural_td.core.settings import Objective
from neural_td.core.transitions import Transitions
from neural_td.engines import Problem
from neural_td.methods.interface import PreparedProblem
from neural_td.tasks.episodes import Episodes

# A setting that keeps its values does so for this many held-out rows, from the first on.
KEPT_ROWS = 2000
# Values whose spread is below this share of their level count as one constant.
_FLAT = 1e-3


def _transitions(episodes: Episodes, rows: Indices | slice, scaler: ValueScaler) -> Transitions:
    rewards = scaler.rewards(episodes.rewards, episodes.terminated)
    return Transitions(episodes.states[rows], rewards[rows], episodes.next_states[rows], episodes.terminated[rows])


class TaskData:
    """A policy's episodes with scaled inputs."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._training = folder, Episodes.load(folder / "training.npz")
        self._inputs = InputScaler.fit(self._training.states)
        self._training = self._scaled(self._training)
        self._latest: dict[Objective, PreparedProblem] = {}

    def _scaled(self, raw: Episodes) -> Episodes:
        return replace(raw, states=self._inputs(raw.states), next_states=self._inputs(raw.next_states))

    def _value_scaler(self, objective: Objective) -> ValueScaler:
        path, gamma = self._training, objective.gamma
        if not objective.standardise_values:
            return ValueScaler.fit(
                path.rewards, path.terminated, gamma, objective.reward_scale, objective.center_values
            )
        level, spread = path.level_and_spread(gamma, objective.path_steps or len(path.rewards))
        return ValueScaler(gamma, objective.reward_scale / (spread if spread > _FLAT * abs(level) else 1.0), level)

    def prepared(self, objective: Objective) -> PreparedProblem:
        """The problem for an objective. Only the latest is cached, since runs that share one come in a row."""
        if objective not in self._latest:
            self._latest = {objective: self._prepare(objective)}
        return self._latest[objective]

    def _prepare(self, objective: Objective) -> PreparedProblem:
        test, scaler = (
            self._scaled(Episodes.load(self._folder / f"{objective.split}.npz")),
            self._value_scaler(objective),
        )
        scored = test.scored(objective.gamma)
        rows, weights = test.sample(scored, objective.held_out_steps)
        values, next_values = (scaler.values(each[rows]) for each in test.returns(objective.gamma))
        held_out = HeldOut.of(_transitions(test, rows, scaler), values, next_values, weights)
        training = _transitions(self._training, slice(objective.path_steps), scaler)
        problem = Problem(training, objective.gamma, objective.checkpoints, held_out)
        ends = np.isin(np.arange(len(training)) + 1, [*np.cumsum(self._training.lengths), len(training)])
        return PreparedProblem(problem, held_out, scaler, test.states[scored[:KEPT_ROWS]], ends)
