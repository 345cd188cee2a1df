"""Sampling orders and step-size schedules."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_td.core.sampling import PathOrder, schedule

seeds = st.integers(0, 10_000)


@given(seeds, st.sampled_from(["markov", "iid"]), st.integers(1, 99))
def test_the_order_of_samples_does_not_depend_on_how_steps_are_cut(seed, sampling, cut):
    order, steps = PathOrder(sampling, 70, seed), np.arange(100)
    whole = order(steps)
    assert whole.tolist() == [*order(steps[:cut]), *order(steps[cut:])]
    assert (np.diff(whole) % 70 == 1).all() == (sampling == "markov")


def test_seeds_see_different_stretches():
    assert len({PathOrder("markov", 100_000, seed)(np.arange(1))[0] for seed in range(20)}) == 20


def test_schedules():
    steps = np.arange(3)
    assert schedule("constant", 0.3, 100)(steps).tolist() == [0.3] * 3
    assert schedule("inverse_sqrt_horizon", 0.3, 100)(steps).tolist() == [0.1] * 3
    assert schedule("inverse_time", 6, 100)(steps).tolist() == [6, 3, 2]
    assert schedule("linear_decay", 8, 4)(steps).tolist() == [8, 6, 4]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PathOrder("shuffled", 5, 0), "sampling must be one of"),
        (lambda: schedule("cosine", 0.1, 5), "step_schedule must be one of"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
