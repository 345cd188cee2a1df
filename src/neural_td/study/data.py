"""One policy's episodes, scaled and sampled as a method sees them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from neural_td.core.arrays import Floats
from neural_td.core.held_out import HeldOut
from neural_td.core.scaling import InputScaler, ValueScaler
from neural_td.core.settings import Objective
from neural_td.core.transitions import Transitions
from neural_td.engines import Problem
from neural_td.errors import DataError
from neural_td.files import read_json
from neural_td.methods.interface import PreparedProblem
from neural_td.pipeline.store import RECORD
from neural_td.study.own_metrics import own_metric
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.truth import load_truth

# Values whose spread is below this share of their level count as one constant.
_FLAT = 1e-3


def _with_scaled_rewards(raw: Transitions, scaler: ValueScaler) -> Transitions:
    return Transitions(**vars(raw) | {"rewards": scaler.rewards(raw.rewards, raw.terminated)})


class TaskData:
    """A policy's stored episodes and true values."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._training = folder, Episodes.load(folder / "training.npz")
        self._inputs = InputScaler.fit(self._training.states)
        self._latest: dict[tuple[Objective, bool], PreparedProblem] = {}

    def _value_scaler(self, objective: Objective) -> ValueScaler:
        path, gamma = self._training, objective.gamma
        if not objective.standardise_values:
            return ValueScaler.fit(
                path.rewards, path.terminated, gamma, objective.reward_scale, objective.center_values
            )
        level, spread = path.level_and_spread(gamma, objective.path_steps or len(path.rewards))
        scale = objective.reward_scale / (spread if spread > _FLAT * abs(level) else 1.0)
        return ValueScaler(gamma, scale, level if objective.center_values else 0.0)

    def prepared(self, objective: Objective, linear: bool = False) -> PreparedProblem:
        """The problem for an objective. Only the latest is cached, since runs that share one come in a row."""
        if (objective, linear) not in self._latest:
            self._latest = {(objective, linear): self._prepare(objective, linear)}
        return self._latest[objective, linear]

    def _training_rows(self, objective: Objective, scaler: ValueScaler) -> Transitions:
        """The rows to learn from, with scaled rewards. A regression's rows pay the true value, and terminate."""
        if objective.regression:
            truth = load_truth(self._folder, "validation", objective.gamma, objective.path_steps or objective.steps)[0]
            states = truth.rows.states
            return Transitions(states, scaler.values(truth.values), states, np.ones(len(states), bool))
        rows = len(self._training.rewards)
        if objective.path_steps and objective.path_steps > rows:
            raise DataError(
                f"path_steps: these runs are to train on {objective.path_steps:,} rows, and the log has {rows:,} "
                f"beside its test rows. Set path_steps to at most {rows:,} under race and long_runs."
            )
        return _with_scaled_rewards(self._training.transitions(slice(objective.path_steps)), scaler)

    def _prepare(self, objective: Objective, linear: bool) -> PreparedProblem:
        scaler = self._value_scaler(objective)

        def inputs(states: Floats) -> Floats:
            return self._inputs(states) if objective.scale_inputs else states.astype(np.float64)

        def scaled(raw: Transitions) -> Transitions:
            return Transitions(**vars(raw) | {"states": inputs(raw.states), "next_states": inputs(raw.next_states)})

        truth, episodes = load_truth(self._folder, objective.split, objective.gamma, objective.held_out_steps)
        values, next_values = scaler.values(truth.values), scaler.values(truth.next_values)
        held_out = HeldOut.of(scaled(_with_scaled_rewards(truth.rows, scaler)), values, next_values, truth.weights)
        noise, next_noise = (scaler.scale**2 * np.sum(held_out.weights * x) for x in (truth.noise, truth.next_noise))
        held_out = replace(held_out, noise=noise, next_noise=next_noise)
        own = {name: own_metric(reference, held_out, scaler) for name, reference in objective.metrics.items()}
        held_out = replace(held_out, own_metrics=own)
        held_out = held_out.with_projection() if linear and truth.is_finite else held_out
        training = scaled(self._training_rows(objective, scaler))
        # A problem's own first weights are for its features as they are.
        weights = read_json(self._folder / RECORD)["facts"].get("initial_weights")
        start = scaler.scale * np.array(weights) if weights and not objective.scale_inputs else None
        problem = Problem(training, objective.gamma, objective.checkpoints, held_out, initial_weights=start)
        ends = np.isin(np.arange(len(training)) + 1, [*np.cumsum(self._training.lengths), len(training)])
        shown = inputs(episodes.states[truth.shown])
        return PreparedProblem(problem, held_out, scaler, shown, ends, truth.kind, truth.error)
