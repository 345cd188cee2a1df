"""One policy's long runs: choose the step sizes and the starting radius, run the arms, and find the needed radii."""

import math

from neural_td.core.settings import Setting
from neural_td.experiments.long.needed import LONGER, middle_width
from neural_td.experiments.long.procedure import (
    find_needed_radii,
    in_ball,
    run_both_ways,
    starting_radius,
    with_tuned_steps,
)
from neural_td.pipeline.artifacts import Design
from neural_td.study.results import Result
from neural_td.study.runner import Runner


def search(runner: Runner, settings: list[Setting], design: Design) -> None:
    """Make all of one policy's long runs.

    `settings` has the reported runs without a ball, from the narrowest width to the infinite one.
    """
    tuned = list(with_tuned_steps(runner, "unprojected", settings, design))
    start, widths = starting_radius(runner, tuned, design), [setting.network.width for setting in settings]
    pictured = middle_width(widths, design)

    by_radius: dict[Setting, dict[float, Result]] = {}
    for setting, width in zip(tuned, widths, strict=True):
        no_ball = setting.changed(keep_values=width == pictured)
        runs = by_radius[no_ball] = run_both_ways(runner, no_ball, start, design)
        runner.run_as("", "decaying", in_ball(no_ball, start * (widths[0] / width) ** 0.5))
        for factor in design.radius_factors:
            runs[start * factor] = runner.run_as(f"{factor:.3g}", "ball", in_ball(no_ball, start * factor))
        if width in (pictured, math.inf):
            steps = design.longer * setting.objective.steps
            runner.run_as(LONGER, "longer", no_ball.changed(steps=steps, log_every=steps, seeds=1, keep_values=False))
    find_needed_radii(runner, by_radius, design)
