"""The argument checks of `train`."""

import oracle
import pytest

import neural_td as ntd

DATA = oracle.random_path(40)
NET = ntd.Network.initialize(input_dim=5, width=16, depth=3, activation="tanh", scaling="ntk", seed=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ntd.train(NET, DATA, 0.9, 0.1, engine="jax"), "engine must be one of .*reference"),
        (lambda: ntd.train(NET, DATA, 1.5, 0.1), "gamma"),
        (lambda: ntd.train(NET, DATA, 0.9, -0.1), "step_size"),
        (lambda: ntd.train(NET, DATA, 0.9, 0.1, 20.0), "projection"),
        (lambda: ntd.train(NET, oracle.random_path(3, features=4), 0.9, 0.1), "4 features"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
