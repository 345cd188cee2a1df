"""One policy's long runs at the `literal` scale: tune them, run them in a ball and without, and find needed radii."""

from neural_td.core.settings import Setting
from neural_td.experiments.long.procedure import find_needed_radii, run_both_ways, starting_radius, with_tuned_steps
from neural_td.pipeline.artifacts import Design
from neural_td.study.runner import Runner


def search(runner: Runner, settings: list[Setting], design: Design) -> None:
    """`settings` has the reported runs without a ball, from the narrowest width to the widest."""
    tuned = list(with_tuned_steps(runner, "unprojected", settings, design))
    start = starting_radius(runner, tuned, design)
    find_needed_radii(runner, {each: run_both_ways(runner, each, start, design) for each in tuned}, design)
