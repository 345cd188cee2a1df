"""Normalisation of states and rewards."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_td.core.scaling import InputScaler, ValueScaler

seeds = st.integers(0, 10_000)
DATA = oracle.random_path(40)


@given(seeds)
def test_scaled_inputs_lie_in_the_unit_ball(seed):
    states = np.random.default_rng(seed).normal(5, [100, 1e-3, 0], (30, 3))
    scale = InputScaler.fit(states)
    assert np.linalg.norm(scale(states), axis=1).max() == pytest.approx(1)
    assert np.linalg.norm(scale(states * 1e3), axis=1) == pytest.approx(1)
    assert np.ptp(scale(states)[:, -1]) < 1e-12 < scale(states)[0, -1]


@given(st.floats(0, 0.99), st.floats(0.01, 100), st.booleans())
def test_scaled_rewards_have_the_scaled_values(gamma, scale, centred):
    scaler = ValueScaler.fit(DATA.rewards, DATA.terminated, gamma, scale, centred)
    onward, continues = np.linspace(-3, 3, 40), gamma * ~DATA.terminated
    backed_up = scaler.rewards(DATA.rewards, DATA.terminated) + continues * scaler.values(onward)
    np.testing.assert_allclose(scaler.raw(backed_up), DATA.rewards + continues * onward, atol=1e-9)
