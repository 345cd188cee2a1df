"""The LSTD candidates: one-step LSTD on random Fourier features, at several bandwidths and ridges."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from neural_td.core.arrays import Floats, Indices
from neural_td.core.lstd import FourierFeatures, batches, fourier_features, normal_equations
from neural_td.core.streams import Stream, generator
from neural_td.evaluation.candidate import LSTD, Candidate
from neural_td.evaluation.data import FOLDS, KFoldData

FEATURES = 512
BANDWIDTHS = (0.15, 0.4, 1.0, 3.0)  # after the input transform, which gives states a norm of about 1
RIDGES = (3e-3, 3e-4, 3e-5, 2e-6, 1e-7)


def draw_frequencies(transform: Floats, bandwidth: float, count: int, seed: int) -> Floats:
    """Draw the frequencies and phases of `count` Fourier features, of which the first is a constant.

    The frequencies follow Student's t, whose heavy tails suit value functions with kinks.
    """
    rng = generator(seed, Stream.LSTD_FEATURES)
    slopes = rng.normal(size=(len(transform), count)) / (bandwidth * np.sqrt(rng.chisquare(3, count) / 3))
    frequencies = np.r_[transform @ slopes, rng.uniform(0, 2 * np.pi, (1, count))].astype(np.float32)
    return frequencies * (np.arange(count) > 0)


def equations(data: KFoldData, frequencies: Floats, rows: Indices) -> tuple[Floats, Floats]:
    """LSTD's matrix and vector over some rows."""
    steps = data.steps(1)
    inputs, next_inputs = data.inputs[rows], data.inputs[steps.next_points[rows]]
    return normal_equations(frequencies, inputs, steps.rewards[rows], steps.discounts[rows], next_inputs)


def ridge_penalty(data: KFoldData, count: int, ridge: float) -> Floats:
    """The ridge penalty to add to LSTD's matrix. It spares the constant feature, so it shrinks V towards a constant."""
    scale = ridge * np.sum(1 - data.steps(1).discounts) * count / 2
    return np.diag(np.r_[1e-9, np.ones(count - 1)]) * scale


def _values(data: KFoldData, frequencies: Floats, weights: Floats, points: Indices) -> Floats:
    """The values at some points under each row of `weights`, indexed [row of `weights`, point]."""
    columns = weights.T.astype(np.float32)
    return np.concatenate([fourier_features(data.inputs[each], frequencies) @ columns for each in batches(points)]).T


def fit_lstd(data: KFoldData, transform: Floats, bandwidth: float) -> Iterator[Candidate]:
    """Cross-validate LSTD at one bandwidth, and yield a candidate for each ridge."""
    frequencies, every = draw_frequencies(transform, bandwidth, FEATURES, data.seed), np.arange(len(data.points))
    sums = [equations(data, frequencies, np.flatnonzero(data.row_fold == k)) for k in range(FOLDS)]
    matrix, vector = map(sum, zip(*sums, strict=True))
    penalties = (ridge_penalty(data, FEATURES, ridge) for ridge in RIDGES)
    weights = np.array([[np.linalg.solve(matrix - a + penalty, vector - b) for a, b in sums] for penalty in penalties])
    values = np.empty((len(RIDGES), len(every)))
    for fold in range(FOLDS):
        values[:, data.fold == fold] = _values(data, frequencies, weights[:, fold], every[data.fold == fold])
    for ridge, own, out_of_fold in zip(RIDGES, weights, values, strict=True):
        by_fold, waves = partial(_values, data, frequencies, own, every), FourierFeatures(frequencies, own.mean(axis=0))
        yield Candidate(LSTD, f"bandwidth {bandwidth:g}, ridge {ridge:g}", out_of_fold, by_fold, waves=waves)
