"""The runner: tune and run every seed of some settings, on the trajectories of one task's policies."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_td.core.metrics import flat_or_one, leading_error, metric_named
from neural_td.core.settings import TUNING_SEED_OFFSET, Setting
from neural_td.engines.outcome import diverged
from neural_td.methods import method_of
from neural_td.methods.interface import Fit, PreparedProblem
from neural_td.pipeline.progress import Progress
from neural_td.study.data import TaskData
from neural_td.study.independence import check_repeats
from neural_td.study.results import Result, Role
from neural_td.study.tuning import axis_of, nearby, tune, ways_to_tune

# Where runs are batched, tuning makes this many times its number of trials at once, before it knows which it needs.
_SPARE_TRIALS = 4


class _Choice(NamedTuple):
    """The values that tuning chose, and its record of the search, as `Result.tunings` holds it."""

    values: dict[str, Any]
    record: dict[str, Any]


def _for_tuning(setting: Setting, policy: int) -> Setting:
    """Make the setting of a tuning trial: one run, with a seed and test episodes that no reported run uses."""
    objective, replicates = setting.objective, setting.replicates
    log_every = objective.log_every if setting.tuning.tuning_goal == "area" else objective.steps
    unreported = setting.changed(split="validation", log_every=log_every, step_factor=1.0, metrics={})
    seed = TUNING_SEED_OFFSET + replicates.first_seed + policy - replicates.first_policy
    return unreported.changed(keep_values=False, timed=False).alone(seed, policy)


def _in_raw_units(measured: dict[str, Any], prepared: PreparedProblem) -> dict[str, Any]:
    """Undo the scaling of the rewards, and add an axis for the seed. Distances and gradients keep their units."""
    scale = prepared.scaler.scale
    return {name: np.array([value / scale ** metric_named(name).reward_power]) for name, value in measured.items()}


class Runner:
    """Runs settings, and makes no run twice.

    `trajectories` has a folder for each policy's number, and `runs` is about how many runs will be asked for.
    `classes` holds users' methods that were given as Python objects. `results` gathers all that was asked for.
    """

    def __init__(
        self,
        label: str,
        trajectories: dict[int, Path],
        engine: str,
        device: str,
        runs: int,
        classes: Mapping[str, Any] = {},
    ) -> None:
        self._engine, self._device, self._classes = engine, device, classes
        self._data = lru_cache(maxsize=1)(lambda policy: TaskData(trajectories[policy]))
        self._progress, self.made = Progress(f"TD {label}", runs, "runs"), 0
        self._runs: dict[Setting, Result] = {}  # by the setting of each run alone
        self._choices: dict[Setting, _Choice] = {}  # by the setting on which they were tuned
        self._first_of_users: dict[str | None, Setting] = {}  # each method's first run here that did not diverge
        self.results: dict[Setting, Result] = {}
        self.roles: list[Role] = []

    def remember(self, earlier: dict[Setting, Result]) -> None:
        """Take over the runs that the same code made on the same data."""
        for setting, result in earlier.items():
            for index, seed in enumerate(setting.replicates.seed_range):
                chosen, policy = result.chosen[index] if result.chosen else {}, int(result.policies[index])
                if chosen:
                    self._choices[_for_tuning(setting, policy)] = _Choice(chosen, result.tunings[index])
                self._runs[setting.with_choice(chosen).alone(seed, policy)] = result.of_seed(index)

    def run(self, settings: list[Setting]) -> dict[Setting, Result]:
        """Run these settings, one policy at a time, so that only its data are in memory."""
        for policy in sorted({number for setting in settings for number in setting.replicates.policy_range}):
            self._make([each for setting in settings for each in self._single_runs(setting, policy)])
        found = {each: self._result(each) for each in settings}
        self.results |= found
        return found

    def run_as(self, variant: str, arm: str, setting: Setting) -> Result:
        """Run one setting of a search, and record the labels that the tables will give it."""
        if Role(variant, arm, setting) not in self.roles:
            self.roles.append(Role(variant, arm, setting))
        return self.run([setting])[setting]

    def repeat_a_run(self) -> None:
        """Make the first run of each user's method again, now that the others are done, and refuse one that differs."""
        for setting in self._first_of_users.values():
            method, policy = method_of(setting, self._classes), setting.replicates.first_policy
            prepared = self._data(policy).prepared(setting.objective, setting.network.is_linear)
            again = next(method.run([setting], prepared, *method.place(self._engine, self._device)))
            first = self._runs[setting]
            metric = leading_error(first.has_true_values)
            errors = _in_raw_units(again.outcome.measured, prepared)[metric]
            check_repeats(method.description, first.curves[metric][0], errors[0])

    def _make(self, wanted: Iterable[Setting]) -> None:
        """Make the single runs that are not cached yet. All are on one policy."""
        missing = [each for each in dict.fromkeys(wanted) if each not in self._runs]
        batches = groupby(missing, lambda each: (each.objective, method_of(each, self._classes).batch_key(each)))
        for batch in (list(group) for _, group in batches):
            method, policy = method_of(batch[0], self._classes), batch[0].replicates.first_policy
            prepared = self._data(policy).prepared(batch[0].objective, batch[0].network.is_linear)
            engine, device = method.place(self._engine, self._device)
            fits = method.run(batch, prepared, engine, device)
            for setting in batch:
                began = time.process_time()
                fit: Fit = next(fits)
                self._runs[setting] = Result(
                    curves=_in_raw_units(fit.outcome.measured, prepared),
                    start_gradients=np.array([fit.start_gradient]),
                    values=prepared.scaler.raw(fit.values)[None],
                    constant_errors=_in_raw_units(prepared.constant_errors, prepared),
                    policies=np.array([policy]),
                    capped=fit.capped,
                    engine=engine,
                    device=device.partition(":")[0],
                    seconds=[fit.seconds or time.process_time() - began] * setting.recording.timed,
                    truths=[(prepared.truth, prepared.truth_error)],
                    ignored_ratios=fit.ignored_ratios,
                )
                if method.is_users and device == "cpu" and not diverged(fit.outcome.measured)[-1]:
                    self._first_of_users.setdefault(setting.algorithm.method, setting)
                self.made += 1
                self._progress.update(self.made)

    def _tuned(self, unreported: Setting) -> _Choice:
        """Run the trials of a setting, and choose its values."""
        method, tuning, trials = method_of(unreported, self._classes), unreported.tuning, []
        starts, ways = unreported.flat("algorithm") | unreported.algorithm.settings, ways_to_tune(unreported, method)
        axes = {key: axis_of(starts.get(key), how) for key, how in ways.items()}
        if method.batches_on(method.place(self._engine, self._device)[1]):  # the search then finds most trials made
            self._make(map(unreported.with_choice, nearby(axes, _SPARE_TRIALS * tuning.trial_count)))

        def errors_of(values: dict[str, Any]) -> Any:
            self._make([trial := unreported.with_choice(values)])
            metric = leading_error((result := self._runs[trial]).has_true_values)
            error = result.curves[metric][:, 1:].mean(axis=1)  # for the goal `final`, that is one checkpoint
            trials.append((values, float(error[0] / flat_or_one(result.constant_errors[metric])[0])))
            return error

        return _Choice(tune(axes, errors_of, tuning.trial_count, tuning.grids), {"trials": trials})

    def _choice(self, setting: Setting, policy: int) -> _Choice:
        """What tuning chooses on one policy."""
        if not setting.tuning.trial_count:
            return _Choice({}, {})
        if (unreported := _for_tuning(setting, policy)) not in self._choices:
            self._choices[unreported] = self._tuned(unreported)
        return self._choices[unreported]

    def _single_runs(self, setting: Setting, policy: int) -> list[Setting]:
        """The setting of each run on one policy, with what tuning chose there."""
        seeds = setting.replicates.seeds_on(policy)
        return [setting.with_choice(self._choice(setting, policy).values).alone(seed, policy) for seed in seeds]

    def _result(self, setting: Setting) -> Result:
        singles = [each for policy in setting.replicates.policy_range for each in self._single_runs(setting, policy)]
        singles.sort(key=lambda each: each.replicates.first_seed)
        choices = [
            self._choice(setting, each.replicates.first_policy) for each in singles if setting.tuning.trial_count
        ]
        result = Result.joined([self._runs[each] for each in singles])
        return replace(result, chosen=[each.values for each in choices], tunings=[each.record for each in choices])
