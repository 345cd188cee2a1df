"""The spectral norm of the value network's Hessian, which Lemma A.11 bounds."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from neural_td.core.arrays import Floats
from neural_td.core.gradients import Gradients
from neural_td.core.network import Network

_STEP = 1e-5  # of the finite differences


def hessian_norm(net: Network, state: Floats) -> float:
    """Estimate ‖∇²V(s, θ)‖ at one state, by Lanczos iteration on central differences of the gradient."""
    cuts = np.cumsum([w.size for w in net.weights])

    def gradient(shift: Floats) -> Floats:
        offsets = [part.reshape(w.shape) for part, w in zip(np.split(shift, cuts[:-1]), net.weights, strict=True)]
        return np.concatenate(Gradients.at(net, state[None], offsets).of_state(0), axis=None)

    def hessian_times(v: Floats) -> Floats:
        return (gradient(_STEP * v.ravel()) - gradient(-_STEP * v.ravel())) / (2 * _STEP)

    size = int(cuts[-1])
    start = np.random.default_rng(0).normal(size=size)
    operator = LinearOperator((size, size), hessian_times, dtype=float)
    return float(abs(eigsh(operator, 1, v0=start, ncv=min(size, 12), tol=1e-2, return_eigenvectors=False)[0]))
