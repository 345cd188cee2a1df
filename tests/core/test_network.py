"""The value network: its initialisation, values and argument checks."""

import numpy as np
import oracle
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import neural_td as ntd
from neural_td.core.activations import ACTIVATIONS
from neural_td.core.network import readout_gain

seeds = st.integers(0, 10_000)
DATA = oracle.random_path(40)


def test_initialisation_is_the_papers():
    net = ntd.Network.initialize(5, 256, 3)
    assert [w.shape for w in net.weights] == [(256, 5), (256, 256), (256, 256)]
    assert set(net.readout) == {-1, 1}
    assert (net.weights[1].mean(), net.weights[1].std()) == pytest.approx((0, 1), abs=0.02)


@given(seeds, st.sampled_from(list(ACTIVATIONS)), st.sampled_from(["ntk", "literal"]))
def test_value_matches_the_oracle(seed, activation, scaling):
    net = ntd.Network.initialize(5, 7, 2, activation, scaling, seed)
    expected = oracle.value(net, list(map(torch.tensor, net.weights)), DATA.states)
    np.testing.assert_allclose(net.value(DATA.states), expected, atol=1e-12)
    assert net.value(DATA.states[3]) == pytest.approx(float(expected[3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ntd.Network.initialize(5, 0, 3), "width"),
        (lambda: ntd.Network.initialize(5, 100_000, 3), "limit"),
        (lambda: ntd.Network.initialize(5, 8, 3, "swish"), "activation"),
        (lambda: ntd.Network.initialize(5, 8, 3, scaling="standard"), "scaling must be one of ntk, literal"),
        (lambda: readout_gain("standard", 8), "scaling must be one of"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
