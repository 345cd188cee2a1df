"""One policy's episodes, as the problems that settings pose on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import numpy as np

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.core.held_out import HeldOut
from neural_td.core.metrics import constant_errors
from neural_td.core.scaling import InputScaler, ValueScaler
from neural_td.core.transitions import Transitions
from neural_td.engines import Problem
from neural_td.study.settings import Setting
from neural_td.tasks.episodes import Episodes

# Settings that agree in these pose the same problem.
problem_key = attrgetter(
    *("gamma", "reward_scale", "center_values", "standardise_values", "path_steps"),
    *("split", "held_out_steps", "steps", "log_every"),
)
# A setting that keeps its values does so for this many held-out rows, from the first on.
KEPT_ROWS = 2000
# Values whose spread is below this share of their level count as one constant.
_FLAT = 1e-3


@dataclass(frozen=True, eq=False)
class PreparedProblem:
    problem: Problem
    held_out: HeldOut
    scaler: ValueScaler
    kept_states: Floats
    ends: Flags  # the training rows after which the path does not go on

    @cached_property
    def constant_errors(self) -> dict[str, float]:
        return constant_errors(self.held_out, self.problem.gamma)


def _transitions(episodes: Episodes, rows: Indices | slice, scaler: ValueScaler) -> Transitions:
    rewards = scaler.rewards(episodes.rewards, episodes.terminated)
    return Transitions(episodes.states[rows], rewards[rows], episodes.next_states[rows], episodes.terminated[rows])


class TaskData:
    """A policy's episodes with scaled inputs."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._training = folder, Episodes.load(folder / "training.npz")
        self._inputs = InputScaler.fit(self._training.states)
        self._training = self._scaled(self._training)
        self._latest: dict[tuple[object, ...], PreparedProblem] = {}

    def _scaled(self, raw: Episodes) -> Episodes:
        return replace(raw, states=self._inputs(raw.states), next_states=self._inputs(raw.next_states))

    def _value_scaler(self, setting: Setting) -> ValueScaler:
        path, gamma = self._training, setting.gamma
        if not setting.standardise_values:
            return ValueScaler.fit(path.rewards, path.terminated, gamma, setting.reward_scale, setting.center_values)
        level, spread = path.level_and_spread(gamma, setting.path_steps or len(path.rewards))
        return ValueScaler(gamma, setting.reward_scale / (spread if spread > _FLAT * abs(level) else 1.0), level)

    def posed(self, setting: Setting) -> PreparedProblem:
        if problem_key(setting) not in self._latest:
            self._latest = {problem_key(setting): self._pose(setting)}
        return self._latest[problem_key(setting)]

    def _pose(self, setting: Setting) -> PreparedProblem:
        apart, scaler = self._scaled(Episodes.load(self._folder / f"{setting.split}.npz")), self._value_scaler(setting)
        scored = apart.scored(setting.gamma)
        rows, weights = apart.sample(scored, setting.held_out_steps)
        values, next_values = (scaler.values(each[rows]) for each in apart.returns(setting.gamma))
        held_out = HeldOut.of(_transitions(apart, rows, scaler), values, next_values, weights)
        training = _transitions(self._training, slice(setting.path_steps), scaler)
        problem = Problem(training, setting.gamma, setting.checkpoints, held_out)
        ends = np.isin(np.arange(len(training)) + 1, [*np.cumsum(self._training.lengths), len(training)])
        return PreparedProblem(problem, held_out, scaler, apart.states[scored[:KEPT_ROWS]], ends)
