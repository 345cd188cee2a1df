"""The activation functions: their constants, and the tables that list them."""

import numpy as np
import oracle
import pytest

from neural_td.core import torch_network
from neural_td.core.activations import ACTIVATIONS
from neural_td.engines.cpu import layout


@pytest.mark.parametrize("name", sorted(set(ACTIVATIONS) - {"relu"}))
def test_activation_constants(name):
    sigma, z = ACTIVATIONS[name], np.linspace(-30, 30, 600_001)
    np.testing.assert_allclose(np.gradient(sigma.value(z), z), sigma.slope(z), atol=1e-4)
    assert np.abs(sigma.slope(z)).max() == pytest.approx(sigma.lipschitz, rel=1e-3)
    assert np.abs(np.gradient(sigma.slope(z), z)).max() == pytest.approx(sigma.smoothness, rel=1e-3)


def test_every_table_lists_the_same_activations():
    assert set(ACTIVATIONS) == set(torch_network.ACTIVATIONS) == set(layout.ACTIVATIONS) == set(oracle.SIGMA)
