"""The argument checks of `Transitions`."""

import numpy as np
import pytest

import neural_td as ntd


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ntd.Transitions([[np.nan]], [0], [[0]]), r"states\[0, 0\]"),
        (lambda: ntd.Transitions([[0]], [0, 1], [[0]]), "rewards has 2 rows"),
        (lambda: ntd.Transitions([[0]], [0], [[0]], [0.5]), "terminated"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
