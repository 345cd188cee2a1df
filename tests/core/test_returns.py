"""Returns, against sums that are written out."""

import numpy as np
import pytest

from neural_td.core.returns import discounted_returns, n_step_returns, steps_to_end


def test_a_case_that_can_be_checked_on_paper():
    steps_left = steps_to_end(np.array([3, 4, 6]))
    assert steps_left.tolist() == [3, 2, 1, 1, 2, 1]
    assert discounted_returns(np.array([1.0, 2, 4, 8, 0, 2]), steps_left, 0.5).tolist() == [3, 4, 4, 8, 1, 2]


@pytest.mark.parametrize("gamma", [0.0, 0.5, 0.99, 1.0])
@pytest.mark.parametrize("n", [1, 2, 7, 1000])
def test_an_n_step_return_sums_n_rewards_and_stays_in_its_episode(gamma, n):
    rng = np.random.default_rng(n)
    steps_left = steps_to_end(np.cumsum(rng.integers(1, 20, 30)))
    rewards, rows = rng.normal(size=len(steps_left)), rng.permutation(len(steps_left))
    spans = np.minimum(steps_left[rows], n)
    found = n_step_returns(rewards, steps_left, gamma, rows, spans)
    sums = [rewards[row : row + span] @ gamma ** np.arange(span) for row, span in zip(rows, spans, strict=True)]
    np.testing.assert_allclose(found, sums, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_returns_satisfy_the_bellman_recursion(seed):
    rng = np.random.default_rng(seed)
    steps_left, gamma = steps_to_end(np.cumsum(rng.integers(1, 50, 20))), rng.random()
    rewards = rng.normal(size=len(steps_left))
    returns = discounted_returns(rewards, steps_left, gamma)
    np.testing.assert_allclose(returns, rewards + gamma * (steps_left > 1) * np.roll(returns, -1), atol=1e-12)
