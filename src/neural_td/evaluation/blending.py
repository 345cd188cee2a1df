"""Combine the candidates into one model by stacking, with a nearest-neighbour correction."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from neural_td.core.arrays import Flags, Floats
from neural_td.core.lstd import FourierFeatures
from neural_td.evaluation.candidate import LSTD, NEIGHBOURS, NETWORK, Candidate
from neural_td.evaluation.data import FOLDS, KFoldData
from neural_td.evaluation.model import ValueModel
from neural_td.evaluation.neighbours import POWERS, Neighbours, principal_directions
from neural_td.evaluation.region import Region

_LOOKAHEAD, _ROUNDS, _SMALLEST_WEIGHT, _MAX_STATES = 4, 4, 0.02, 50_000
# The neighbours make a model larger and slower, so they must lower its score by this share.
_MIN_GAIN = 0.01


@dataclass(frozen=True, eq=False)
class Blend:
    """The final model, the weights of its candidates, and its cross-validated values."""

    model: ValueModel
    candidates: list[Candidate]
    weights: Floats  # of the candidates, before the neighbours' correction
    shares: dict[str, float]  # the weight in the model of each kind of candidate
    values: Floats  # at each point, out of fold: neither the fits nor the weights saw it
    by_fold: Floats  # the candidates' blend, indexed [fit, point]


def _convex_weights(errors: Floats) -> Floats:
    """The weights w ≥ 0, with a sum of 1, that minimise ‖`errors` @ w‖²."""
    squares, directions = np.linalg.eigh(errors.T @ errors)
    root = np.sqrt(np.maximum(squares, 0))[:, None] * directions.T
    root /= max(np.linalg.norm(root, axis=0).min(), 1e-12)
    weights = nnls(np.r_[root, np.ones((1, len(root)))], np.r_[np.zeros(len(root)), 1], maxiter=10_000)[0]
    return weights / weights.sum()


def _weights(data: KFoldData, values: Floats, errors: Floats, rows: Flags, rounds: int) -> Floats:
    """Fit the stacking weights of the columns of `values` on some rows.

    The first fit is to returns. Those are noisy, so each further round fits to n-step targets that bootstrap from the
    previous round's blend. Very small weights are dropped.
    """
    weights, states = _convex_weights(errors[rows]), values[: len(data)][rows]
    for _ in range(rounds):
        weights = _convex_weights(data.steps(_LOOKAHEAD).targets(values @ weights)[rows, None] - states)
    weights = np.where(weights >= min(_SMALLEST_WEIGHT, weights.max()), weights, 0)
    return weights / weights.sum()


def _stack(data: KFoldData, values: Floats, rounds: int) -> tuple[Floats, Floats]:
    """The stacking weights of the columns of `values`, and the blend at each point with weights fitted without its
    fold.
    """
    errors, folds = data.errors(values), data.row_fold
    without = np.array([_weights(data, values, errors, folds != fold, rounds) for fold in range(FOLDS)])
    return _weights(data, values, errors, folds >= 0, rounds), np.sum(values * without[data.fold], axis=1)


def _neighbours(data: KFoldData, directions: Floats, values: Floats, rows: Flags) -> Neighbours | None:
    """A nearest-neighbour regressor on some rows, with two targets: the return, and the return minus `values`."""
    some = np.flatnonzero(rows)[:_MAX_STATES]
    returns = data.steps().targets(values)[some]
    return Neighbours.of(directions, data.inputs[some], np.c_[returns, returns - values[some]], data.group[some])


def _model(data: KFoldData, parts: list[tuple[Candidate, float]], neighbours: Neighbours | None) -> ValueModel:
    """Build the `ValueModel` from weighted candidates.

    The model takes the plain mean of its networks, so their weights go into the readouts.
    """
    count = sum(len(each.networks) for each, _ in parts)
    networks = [replace(x, readout=x.readout * weight * count / FOLDS) for each, weight in parts for x in each.networks]
    waves: dict[int, FourierFeatures] = {}  # fits of one bandwidth share their frequencies
    for own, weight in ((each.waves, weight) for each, weight in parts if each.waves):
        so_far = waves[key].weights if (key := id(own.frequencies)) in waves else 0
        waves[key] = FourierFeatures(own.frequencies, so_far + weight * own.weights)
    scales = (data.scaler, data.scaler.largest, data.level, data.spread, data.gamma, data.bounds)
    region = Region.of(data.log.states, np.repeat(data.all_groups, np.diff(data.all_segments).ravel()))
    return ValueModel(networks, *scales, list(waves.values()), neighbours, data.log.source.features, region)


def blend(data: KFoldData, candidates: list[Candidate], transform: Floats, pmap: Callable) -> Blend:
    """Weight the candidates, and add the neighbours' correction if it lowers the cross-validated error enough.

    `pmap` is like `map`, and may use threads.
    """
    weights, values = _stack(data, np.array([one.values for one in candidates]).T, _ROUNDS * data.log.ordered)
    kept = [(one, float(weight)) for one, weight in zip(candidates, weights, strict=True) if weight]
    by_fold = np.sum(list(pmap(lambda part: part[1] * part[0].by_fold(), kept)), axis=0)
    own, neighbours = 1.0, None
    if data.log.ordered:
        directions, folds = principal_directions(data.inputs, transform), data.row_fold

        def near(fold: int) -> Floats:
            fitted, held_out = _neighbours(data, directions, by_fold[fold], folds != fold), data.fold == fold
            if fitted is None:  # the candidates' values, and no correction
                return np.c_[values[held_out], np.zeros(held_out.sum())]
            return fitted.means(data.inputs[held_out])

        means = np.empty((len(POWERS), len(values), 2))
        for fold, found in enumerate(pmap(near, range(FOLDS))):
            means[:, data.fold == fold] = found
        columns = np.c_[values, means[..., 0].T, (data.out_of_fold(by_fold) + means[..., 1]).T]
        mix, corrected = _stack(data, columns, 0)  # n-step targets would penalise the neighbours' jumps
        helps = data.score(corrected) < (1 - _MIN_GAIN) * data.score(values)
        if helps and (every := _neighbours(data, directions, by_fold.mean(axis=0), folds >= 0)):
            on_returns, on_errors = mix[1:].reshape(2, -1)
            neighbours = replace(every, targets=every.targets @ np.array([on_returns, on_errors]))
            own, values = 1 - on_returns.sum(), corrected
    share = mix[0] if neighbours else 1.0
    shares = {kind: share * sum(weight for one, weight in kept if one.kind == kind) for kind in (NETWORK, LSTD)}
    model = _model(data, [(one, own * weight) for one, weight in kept], neighbours)
    return Blend(model, candidates, weights, shares | {NEIGHBOURS: 1 - share}, data.clipped(values), by_fold)
