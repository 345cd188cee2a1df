"""Each claim on the tasks is a test: real TD runs, through the real tables, can give its rule either verdict."""

import math
from functools import cache

import pandas as pd
import pytest
from corridor import long_runs, short_runs
from planted import claim_ids

from neural_td.experiments import catalog, parts

pytestmark = pytest.mark.slow

REVERSED = {"reference_width": 512, "radius": 2}


def usual(*experiments, **changes):
    return cache(lambda: short_runs(experiments, **changes))


def more_room(cell):
    return cell.setting.changed(radius=3 * cell.setting.algorithm.radius) if "per " in cell.arm else cell.setting


def less_room(cell):
    return cell.setting.changed(radius=cell.setting.algorithm.radius / 3) if "per " in cell.arm else cell.setting


def rewards_as(power):
    return lambda cell: cell.setting.changed(reward_scale=0.3 * (cell.setting.network.width / 16) ** power)


def larger_decaying_ball(arm, setting):
    if arm == "decaying" and 16 < setting.network.width < math.inf:
        return setting.changed(radius=10 * setting.algorithm.radius)
    return setting


def shrinking_values(arm, setting):
    return setting.changed(reward_scale=2 * 16 / min(setting.network.width, 800))


def larger_values_at_the_limit(arm, setting):
    return setting.changed(reward_scale=3 if setting.network.width == math.inf else 1)


def values_as(**powers):
    """Both scales' long runs, with values that go as a power of the width at the named scales."""

    def change(arm, setting):
        growth = min(setting.network.width, 100) / 16
        return setting.changed(reward_scale=growth ** powers.get(setting.network.scaling, 0))

    return cache(lambda: long_runs(change, experiments=("long", "scales")))


def handicapped(network):
    """The runs on the added problem, with the finite networks held back, or else their linear rivals."""

    def change(arm, setting):
        finite = setting.network.width < math.inf
        if arm.startswith("best fit") and finite == network:
            return setting.changed(radius=0.5)
        if network and arm == "unprojected":
            return setting.changed(steps=20, log_every=setting.objective.log_every // 20)
        return setting.changed(step_size=1e-4) if setting.algorithm.method and not network else setting

    return cache(lambda: long_runs(change, experiments=("long", "scales", "capacity"), linear_quadratic=2, steps=400))


def middle_steps(factor):
    def change(arm, setting):
        times = factor if setting.network.width == 100 else 1
        return setting.changed(
            **{key: round(times * getattr(setting.objective, key)) for key in ("steps", "log_every")}
        )

    return cache(lambda: long_runs(change, steps=750))


GRID, GRID_REVERSED = usual("main", radius=8), usual("main", **REVERSED)
SMALLER, LARGER = usual("baselines", change=less_room), usual("baselines", change=more_room)
SWEEP = {"robustness": {"radius_factors": [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4]}}
GROWING, SHRINKING = (usual("radius_sweep", change=rewards_as(power), **SWEEP) for power in (0.5, -1))
LONG, LONG_REVERSED = cache(long_runs), cache(lambda: long_runs(larger_decaying_ball))
ENOUGH, NOT_ENOUGH = values_as(literal=-0.75), values_as(ntk=0.5)
ONE_STEP = {"robustness": {"step_size_factors": [0.3]}}

# For each claim: runs that support it, and runs that contradict it.
CASES = {
    "bellman": (GRID, GRID_REVERSED),
    "value": (GRID, GRID_REVERSED),
    "shape": (usual("main", radius=8, center_values=True), usual("main", center_values=True, **REVERSED)),
    "travel": (GRID, usual("main", change=rewards_as(-3), radius=10)),
    "nonlinear": (GRID, usual("main", radius=0.05)),
    "exponent": (GROWING, SHRINKING),
    "definitions": (GROWING, SHRINKING),
    "layers": (SMALLER, LARGER),
    "neurons": (SMALLER, LARGER),
    "linearised": (
        usual("baselines", reward_scale=3, radius=12, step_size=0.02),
        usual("baselines", activation="tanh", widths=[2], radius=1000, reward_scale=10),
    ),
    "tuned": (usual("step_grid", **ONE_STEP), usual("step_grid", **ONE_STEP, **REVERSED)),
    "variations": (usual("sensitivity", radius=1.5, reward_scale=0.6), usual("sensitivity", **REVERSED)),
    "metric": (
        usual("main", "agreement", gamma=0, radius=1, seeds=40),
        usual("main", "agreement", gamma=0.99, radius=30, step_size=0.03, seeds=80),
    ),
    "runaway": (
        usual("stability", change=lambda cell: cell.setting.changed(step_size=5), seeds=10),
        usual("stability", change=lambda cell: cell.setting.changed(step_size=0.01), seeds=10),
    ),
    "long_bellman": (LONG, LONG_REVERSED),
    "long_value": (LONG, LONG_REVERSED),
    "long_shape": (LONG, LONG_REVERSED),
    "good_fit": (LONG, cache(lambda: long_runs(rough=True))),
    **dict.fromkeys(["middle", "narrow"], (middle_steps(10), middle_steps(0.2))),
    "no_decay": (LONG, cache(lambda: long_runs(shrinking_values))),
    "limit": (LONG, cache(lambda: long_runs(larger_values_at_the_limit))),
    "enough_ntk": (ENOUGH, NOT_ENOUGH),
    "enough_literal": (ENOUGH, NOT_ENOUGH),
    **dict.fromkeys(["beats_features", "holds_more"], (handicapped(network=False), handicapped(network=True))),
}


def test_every_claim_names_a_control_and_has_one_here():
    on_chains = parts.files(catalog.NAMES, "runs.py")
    assert set(CASES) == claim_ids(set(catalog.NAMES) - set(on_chains))
    modules = parts.modules(catalog.NAMES, "claims")
    assert all(claim.control for name in modules for claim in modules[name].CLAIMS.values())


@pytest.mark.parametrize("key", CASES)
def test_real_runs_can_give_either_verdict(key):
    found = [runs().claim(key) for runs in CASES[key]]
    assert [each["verdict"] for each in found] == ["supported", "contradicted"], pd.DataFrame(found).iloc[:, 3:8]
