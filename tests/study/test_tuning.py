"""The one tuner, on errors that are made up."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_td.study.tuning import at_edge, axis_of, grid, powers, tune

STEPS = [2.0**power for power in range(-5, 6)]


def test_it_spends_its_budget_finds_the_valley_and_keeps_off_the_cliff():
    tried = []

    def error_of(values):
        tried.append(values)
        return math.nan if values["step_size"] > 1 else 1 / values["step_size"] + abs(math.log(values["n"] / 16))

    assert tune({"n": powers(4, 4), "step_size": powers(0.25, 2)}, error_of, 14) == {"step_size": 0.5, "n": 16}
    assert len(tried) == len({tuple(each.values()) for each in tried}) == 14
    assert tune({"n": powers(4, 4), "step_size": powers(16.0, 2)}, error_of, 10)["step_size"] <= 1


@given(st.sampled_from(STEPS), st.sampled_from(STEPS), st.sampled_from([*STEPS[2:], math.inf]))
def test_every_kind_of_search_makes_the_same_choice_in_one_valley(start, best, cliff):
    """The best step whose next larger one does not diverge, with a budget, without one, and over the whole grid."""

    def error_of(values):
        return math.nan if values["step_size"] >= cliff else 10 + abs(math.log2(values["step_size"] / best))

    searches = [(grid(STEPS, start), None), (grid(STEPS, start), len(STEPS)), (powers(start, 2), 30)]
    assert {tune({"step_size": axis}, error_of, trials)["step_size"] for axis, trials in searches} == {
        min(best, cliff / 4)
    }


@pytest.mark.parametrize(("third", "chosen"), [(1.0, 2), (50.0, 1), (math.nan, 1)])
def test_one_seed_that_fails_at_the_next_step_rules_a_step_out(third, chosen):
    errors = {0.5: [4, 4, 4], 1: [2, 2, 2], 2: [1, 1, 1], 4: [1.5, 1.5, third], 8: [math.nan] * 3}
    assert tune({"step_size": grid(list(errors), 1)}, lambda x: errors[x["step_size"]]) == {"step_size": chosen}


def test_without_a_budget_it_stops_at_the_first_safe_minimum():
    tried = []
    tune({"step_size": grid(STEPS, 1.0)}, lambda x: tried.append(x["step_size"]) or 10 + abs(x["step_size"] - 1))
    assert tried == [1, 2, 0.5]


def test_a_setting_keeps_its_sign_and_its_bounds():
    assert list(map(powers(0.8, 2, high=1), range(-1, 3))) == [0.4, 0.8, 1, None]
    assert list(map(powers(-8, 2), range(-1, 2))) == [-4, -8, -16]
    assert list(map(powers(4, 4, low=2, high=20.5), range(-2, 4))) == [None, 2, 4, 16, 20, None]


def test_a_grid_is_run_whole_past_a_local_minimum():
    errors, tried = {0: 1, 0.3: 9, 0.6: 5, 0.9: 9, 1: 9}, []

    def error_of(values):
        tried.append(values)
        return errors[values["lam"]] + abs(math.log(values["step_size"])) / 9

    axes = {"lam": axis_of(0.6, list(errors)), "step_size": axis_of(0.5, {"factor": 2})}
    assert tune(axes, error_of, 10, whole=["lam"]) == {"lam": 0, "step_size": 1}
    assert {each["lam"] for each in tried[:5]} == set(errors) and len(tried) == 10


def test_an_edge_is_flagged_for_the_chosen_or_the_best_trial_but_not_at_a_bound():
    def edges(errors, chosen, bounds=()):
        return at_edge({"x": chosen}, [({"x": x}, error) for x, error in errors.items()], {"x": bounds})

    assert edges({1: 3, 2: 1, 4: math.nan}, 2) == edges({0: 1, 1: 2}, 0) == edges({1: 2, 2: 1}, 2, [2]) == []
    assert edges({1: 3, 2: 2, 4: 1}, 2) == edges({1: 1, 2: 2}, 1) == ["x"]
