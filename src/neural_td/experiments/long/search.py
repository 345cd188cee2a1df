"""One policy's long runs: choose the step sizes and the starting radius, run the arms, and find the needed radii."""

import math
from typing import Any

import numpy as np

from neural_td.core.settings import TUNING_SEED_OFFSET, Setting
from neural_td.experiments.long.needed import (
    LONGER,
    SEARCH,
    TUNING,
    bracket,
    lowest,
    middle_width,
    needed_radius,
    target_error,
)
from neural_td.pipeline.artifacts import Design
from neural_td.study.results import Result
from neural_td.study.runner import Runner
from neural_td.study.tuning import grid, tune

_MOST_PROBES = 16


def _error(result: Result, seeds: int | slice = slice(None)) -> float:
    """The median final value error of some seeds."""
    return float(np.median(result.curves["value_error"][seeds, -1]))


def _in_ball(setting: Setting, radius: float) -> Setting:
    return setting.changed(projection="ball", radius=radius)


def _with_seeds(setting: Setting, count: int) -> Setting:
    """Replace the one seed of a setting by `count` seeds, none of which another policy has."""
    return setting.changed(first_seed=setting.replicates.first_seed * count, seeds=count)


def _tuned(runner: Runner, setting: Setting, first_step_size: float, design: Design) -> Setting:
    """Tune the step size of a setting without a ball, on several seeds unless the network is wide."""
    tried = _with_seeds(setting, design.tuning_seeds if setting.network.width <= design.widest_with_several else 1)

    def errors_of(values: dict[str, Any]) -> Any:
        return runner.run_as(TUNING, "unprojected", tried.changed(**values)).curves["value_error"][:, -1]

    return tried.changed(**tune({"step_size": grid(design.step_sizes, first_step_size)}, errors_of))


def _find_radius(
    runner: Runner, variant: str, setting: Setting, errors: dict[float, float], target: float, design: Design
) -> float:
    """Find the needed radius, by running more radii until two close ones lie on either side of the target.

    `errors` holds the error at each radius so far, and gains the new ones.
    """
    closest = 1 + 0.96 * design.precision  # a tolerance for rounding
    for _ in range(0 if math.isnan(target) else _MOST_PROBES):
        low, high = bracket(errors, target)
        if high <= low * (1 + design.precision):
            break
        if high == math.inf or low == 0:
            radius = high / 2 if low == 0 else low * 2**0.5
        elif high / low < closest**2:
            radius = math.sqrt(low * high)
        else:  # a guess near an end of the bracket is moved just so far that it can close it
            radius = min(max(needed_radius(errors, target), low * closest), high / closest)
        errors[radius] = _error(runner.run_as(variant, "ball", _in_ball(setting, radius)))
    return needed_radius(errors, target)


def _starting_radius(runner: Runner, tuned: list[Setting], design: Design) -> float:
    """The radius that the narrowest network needs, or, if nothing is learned, its final distance from θ0.

    So narrow a network depends much on its initial weights, and costs little, so this takes the median over several
    seeds.
    """
    runs = [runner.run_as(TUNING, "unprojected", setting) for setting in tuned]
    constant_error = runs[0].constant_errors["value_error"][0]
    target = target_error((lowest([_error(each)]) for each in runs), constant_error, design)
    distance = float(runs[0].curves["distance"][0, -1])
    distance = distance if distance > 0 else 1.0
    several = _with_seeds(tuned[0], design.starting_seeds)
    errors = {distance / 2: _error(runner.run_as(TUNING, "ball", _in_ball(several, distance / 2)))}
    radius = _find_radius(runner, TUNING, several, errors, target, design)
    return distance if math.isnan(radius) else radius


def search(runner: Runner, settings: list[Setting], design: Design) -> None:
    """Make all of one policy's long runs.

    `settings` has the reported runs without a ball, from the narrowest width to the infinite one.
    """
    unreported: dict[str, Any] = {
        "split": "validation",
        "first_seed": settings[0].replicates.first_seed + TUNING_SEED_OFFSET,
        "seeds": 1,
    }
    tuned: list[Setting] = []
    for setting in settings:
        first_step_size = tuned[-1].algorithm.step_size if tuned else design.first_step_size
        tuned.append(_tuned(runner, setting.changed(**unreported), first_step_size, design))
    start, narrowest = _starting_radius(runner, tuned, design), settings[0].network.width
    pictured = middle_width([setting.network.width for setting in settings], design)

    by_radius: dict[Setting, dict[float, Result]] = {}
    for setting, choice in zip(settings, tuned, strict=True):
        no_ball = setting.changed(step_size=choice.algorithm.step_size, keep_values=setting.network.width == pictured)
        decayed = start * (narrowest / setting.network.width) ** 0.5
        by_radius[no_ball] = {
            math.inf: runner.run_as("", "unprojected", no_ball),
            start: runner.run_as("", "constant", _in_ball(no_ball, start)),
        }
        runner.run_as("", "decaying", _in_ball(no_ball, decayed))
        if setting.network.width in (pictured, math.inf):
            steps = design.longer * setting.objective.steps
            runner.run_as(LONGER, "longer", no_ball.changed(steps=steps, log_every=steps, seeds=1, keep_values=False))
        for factor in design.radius_factors:
            by_radius[no_ball][start * factor] = runner.run_as(
                f"{factor:.3g}", "ball", _in_ball(no_ball, start * factor)
            )

    for index, seed in enumerate(settings[0].replicates.seed_range):
        errors = {
            no_ball: {radius: _error(each, index) for radius, each in runs.items()}
            for no_ball, runs in by_radius.items()
        }
        constant_error = next(iter(by_radius.values()))[math.inf].constant_errors["value_error"][index]
        target = target_error((lowest(each.values()) for each in errors.values()), constant_error, design)
        for no_ball, own in errors.items():
            alone = no_ball.changed(first_seed=seed, seeds=1, keep_values=False)
            _find_radius(runner, SEARCH, alone, {r: e for r, e in own.items() if r < math.inf}, target, design)
