"""The projection keeps the weights in its ball, and changes nothing inside it."""

import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neural_td as ntd

seeds = st.integers(0, 10_000)
DATA = oracle.random_path(40)
NET = ntd.Network.initialize(input_dim=5, width=16, depth=3, activation="tanh", scaling="ntk", seed=0)


@given(seeds, st.floats(1e-3, 5), st.floats(0, 3))
def test_the_weights_never_leave_the_ball(seed, radius, step_size):
    net = ntd.Network.initialize(5, 12, 2, "tanh", seed=seed)
    run = ntd.train(net, DATA, 0.9, step_size, ntd.Ball(radius))
    assert oracle.distance(run.network.weights, net.weights) <= radius * (1 + 1e-5)


def test_a_ball_that_never_binds_changes_nothing():
    free, loose = (ntd.train(NET, DATA, 0.9, 0.1, each).network for each in (None, ntd.Ball(1e3)))
    assert oracle.distance(free.weights, loose.weights) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ntd.Ball(-1), "radius"),
        (lambda: ntd.Ball(float("nan")), "radius"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
