"""The error metrics, against a worked example and their identities."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neural_td as ntd
from neural_td.core.held_out import HeldOut
from neural_td.core.metrics import constant_errors, errors

seeds = st.integers(0, 10_000)
DATA = oracle.random_path(40)


@given(seeds)
def test_offset_and_shape_make_up_the_value_error(seed):
    rng = np.random.default_rng(seed)
    held_out = HeldOut.of(DATA, *rng.normal(-5, 1, (2, 40)), rng.random(40))
    values = rng.normal(size=len(held_out.states))
    found, shifted = errors(values, held_out, 0.9), errors(values + 7, held_out, 0.9)
    assert found["value_error"] == pytest.approx(np.hypot(found["offset_error"], found["shape_error"]))
    assert shifted["shape_error"] == pytest.approx(found["shape_error"])


def test_errors_on_paper():
    data = ntd.Transitions([[0], [1]], [1, 2], [[1], [2]], [False, True])
    held_out = HeldOut.of(data, np.array([2.0, 2.0]), np.array([2.0, 0.0]))
    assert len(held_out.states) == 3
    # δ = (1 + 2 - 1, 2 - 4), and V - V* goes -1 → 2 → 0.
    expected = {"bellman_error": 4, "value_error": 2.5**0.5, "n_error": 1.25 + (9 + 4) / 8}
    expected |= {"offset_error": 0.5, "shape_error": 1.5}
    assert errors(np.array([1, 4, 99]), held_out, 0.5) == pytest.approx(expected)


@given(seeds, st.floats(-20, 20))
def test_no_constant_beats_the_best_constant(seed, constant):
    held_out = HeldOut.of(DATA, *np.random.default_rng(seed).normal(-5, 1, (2, 40)))
    other = errors(np.full(len(held_out.states), constant), held_out, 0.9)
    assert all(best <= other[name] + 1e-9 for name, best in constant_errors(held_out, 0.9).items())
