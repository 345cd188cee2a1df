"""The approximation error ε of Eq. 8: how well the best network in the projection ball fits V*."""

import numpy as np
from scipy.optimize import brentq

from neural_td.chains import Chain
from neural_td.core.arrays import Floats
from neural_td.core.gradients import Gradients, length
from neural_td.core.network import Network

_ITERATIONS, _POWER = 40, 8


def _linear_fit(gram: Floats, targets: Floats, weights: Floats, radius: float) -> Floats:
    """Solve a weighted least-squares fit of `targets` by J(Jᵀc), subject to ‖Jᵀc‖ ≤ radius, and return c.

    `gram` is JJᵀ. This is ridge regression, with the smallest penalty that keeps the solution in the ball.
    """
    root = np.sqrt(weights)
    spectrum, basis = np.linalg.eigh(root[:, None] * gram * root)
    spectrum, parts = spectrum.clip(0), basis.T @ (root * targets)

    def excess(log_ridge: float) -> float:
        return float(np.sqrt(spectrum @ (parts / (spectrum + np.exp(log_ridge))) ** 2) - radius)

    least = np.log(spectrum.max()) - 25
    ridge = np.exp(brentq(excess, least, 60) if excess(least) > 0 else least)
    return root * (basis @ (parts / (spectrum + ridge)))


def best_in_ball(chain: Chain, net: Network, radius: float) -> tuple[float, list[Floats]]:
    """Search the ball for the network closest to V*. Return its max |V - V*|, and its offsets θ - θ0.

    Any point in the ball bounds ε from above. The search is damped Gauss-Newton on the 8-norm of the error, which is
    smooth and close to the largest error.
    """
    offsets = [np.zeros_like(w) for w in net.weights]
    current = Gradients.at(net, chain.features)
    errors = chain.values - current.values
    best = (largest := float(np.abs(errors).max())), offsets
    for _ in range(_ITERATIONS):
        if largest < 1e-9:
            break
        weights = (errors / largest) ** (_POWER - 2) + 1e-4
        goal = current.combined(_linear_fit(current.gram(current), errors + current.along(offsets), weights, radius))
        shrink = min(1.0, radius / length(goal))
        for fraction in 0.5 ** np.arange(10):
            trial = [(1 - fraction) * old + fraction * shrink * new for old, new in zip(offsets, goal, strict=True)]
            at_trial = Gradients.at(net, chain.features, trial)
            if np.linalg.norm(chain.values - at_trial.values, _POWER) < np.linalg.norm(errors, _POWER):
                break
        else:
            break
        offsets, current, errors = trial, at_trial, chain.values - at_trial.values
        if (largest := float(np.abs(errors).max())) < best[0]:
            best = largest, offsets
    return best
