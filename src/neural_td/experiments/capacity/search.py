"""One draw of the added problem: tune and run the linear models, and the runs in a fixed ball."""

from neural_td.core.network import SCALINGS
from neural_td.core.settings import Setting
from neural_td.experiments.capacity import BEST_FIT, IN_BALL, LINEARISED, LONGER_FIT, LSTD
from neural_td.experiments.long.procedure import in_ball, with_tuned_steps
from neural_td.pipeline.artifacts import Design
from neural_td.study.runner import Runner


def _tune_and_run(runner: Runner, arm: str, settings: list[Setting], design: Design) -> list[Setting]:
    """Run each width at its tuned step size, and return those settings."""
    tuned = list(with_tuned_steps(runner, arm, settings, design))
    for setting in tuned:
        runner.run_as("", arm, setting)
    return tuned


def search(runner: Runner, settings: list[Setting], design: Design) -> None:
    """`settings` has the runs under `ntk` without a ball, from the narrowest width to the infinite one."""
    finite = settings[:-1]
    for scaling in SCALINGS:
        networks = [each.changed(scaling=scaling) for each in (settings if scaling == "ntk" else finite)]
        held = [in_ball(each, design.radius) for each in networks]
        _tune_and_run(runner, LINEARISED, [each.changed(linearised=True) for each in networks[: len(finite)]], design)
        _tune_and_run(runner, IN_BALL, held, design)
        for fit in _tune_and_run(runner, BEST_FIT, [each.changed(regression=True) for each in held], design):
            steps = design.longer * fit.objective.steps
            runner.run_as("", LONGER_FIT, fit.changed(steps=steps, log_every=steps))
    # The two scales have the same gradients but for a factor, which the tuned ridge takes up.
    exact = [each.changed(method="gradient_lstd", settings={"features": each.objective.path_steps}) for each in finite]
    _tune_and_run(runner, LSTD, exact, Design(**vars(design) | {"first_step_size": design.first_inverse_ridge}))
