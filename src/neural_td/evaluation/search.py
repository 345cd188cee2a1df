"""The hyperparameter search: which candidates are fitted, and in what order."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from neural_td.core.arrays import Floats
from neural_td.engines import load_kernel
from neural_td.evaluation import lstd
from neural_td.evaluation.blending import Blend, blend
from neural_td.evaluation.candidate import Candidate
from neural_td.evaluation.data import FOLDS, KFoldData
from neural_td.evaluation.networks import TDSettings, candidate_of, fit_network, gradient_transform, normalised

# The trials are all pairs of these, on the best of this many input transforms.
LOOKAHEADS = (1, 8, 64)
STEP_SIZES = (0.1, 0.4, 1.2)
TRANSFORMS = 4
# A trial takes PASSES steps per row, within the limits of TRIAL_STEPS. The final run is FINAL times as long.
PASSES = 4
TRIAL_STEPS = (10_000, 200_000)
FINAL = 12


class _Search:
    """Fits candidates in a thread pool, and collects them."""

    def __init__(self, data: KFoldData, pool: ThreadPoolExecutor, bars: Progress) -> None:
        self.data = data
        self.candidates: list[Candidate] = []
        self._pool = pool
        self._bars = bars
        self._tried = 0  # the number of neural candidates so far, which gives each its own seeds

    def _map(self, label: str, function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
        """Apply a function to each argument in the pool, with a progress bar."""
        return list(self._bars.track(self._pool.map(function, arguments), len(arguments), description=label))

    def fit_lstd(self, transform: Floats) -> None:
        """Cross-validate LSTD at each bandwidth and ridge."""

        def fit(bandwidth: float) -> list[Candidate]:
            return list(lstd.fit_lstd(self.data, transform, bandwidth))

        for candidates in self._map("Fitting LSTD", fit, lstd.BANDWIDTHS):
            self.candidates += candidates

    def fit_networks(
        self, label: str, transform: Floats, transform_number: int, choices: list[TDSettings]
    ) -> dict[TDSettings, Candidate]:
        """Cross-validate a network for each choice of settings, leaving out those that diverge."""
        jobs = [(settings, fold, self._tried + i) for i, settings in enumerate(choices) for fold in range(FOLDS)]
        networks = self._map(label, lambda job: fit_network(self.data, transform, *job), jobs)
        candidates = {}
        for i, settings in enumerate(choices):
            by_fold = networks[i * FOLDS : (i + 1) * FOLDS]
            if None not in by_fold:
                candidates[settings] = candidate_of(self.data, by_fold, settings, f"input scaling {transform_number}")
        self._tried += len(choices)
        self.candidates += candidates.values()
        return candidates

    def best_transform(self, settings: TDSettings) -> tuple[Floats, int]:
        """Learn input transforms in turn, and return the one with the best score and its number, from 1.

        The first only rescales the features. Each next one comes from the networks that were trained with the last.
        """
        transforms = [normalised(self.data, np.eye(self.data.points.shape[1]))]
        scores = []
        for number in range(1, TRANSFORMS + 1):
            label = f"Scaling the inputs, {number} of {TRANSFORMS}"
            candidate = self.fit_networks(label, transforms[-1], number, [settings]).get(settings)
            if candidate is None:
                break
            scores.append(self.data.score(candidate.values))
            transforms.append(gradient_transform(self.data, candidate.networks))
        best = int(np.argmin(scores)) if scores else 0
        return transforms[best], best + 1


def learn(data: KFoldData, progress: bool) -> tuple[Blend, Floats]:
    """Fit all candidates, and return their blend and the input transform that most of them used."""
    steps = int(np.clip(PASSES * len(data), *TRIAL_STEPS))
    # Rows that are in no order give only one-step targets.
    lookaheads = LOOKAHEADS if data.log.ordered else (1,)
    first_settings = TDSettings(lookahead=8 if data.log.ordered else 1, step_size=0.3, steps=steps)
    choices = [TDSettings(lookahead, step_size, steps) for lookahead, step_size in product(lookaheads, STEP_SIZES)]
    load_kernel()  # before two threads ask for it at once
    # The kernel and NumPy release the GIL. Two threads bound the memory, and their number changes no result.
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(2) as pool,
        Progress(console=Console(stderr=True), disable=not progress) as bars,
    ):
        search = _Search(data, pool, bars)
        transform, transform_number = search.best_transform(first_settings)
        search.fit_lstd(transform)
        trials = search.fit_networks("Tuning the networks", transform, transform_number, choices)
        if trials:
            best = min(trials, key=lambda settings: data.score(trials[settings].values))
            search.fit_networks(
                "Training the best one", transform, transform_number, [replace(best, steps=FINAL * steps)]
            )
        return blend(data, search.candidates, transform, pool.map), transform
