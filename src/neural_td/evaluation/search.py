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
from neural_td.evaluation.networks import TdSettings, candidate_of, fit_network, gradient_transform, normalised

LOOKAHEADS, STEP_SIZES, TRANSFORMS = (1, 8, 64), (0.1, 0.4, 1.2), 4
# A trial takes PASSES steps per row, within the limits of TRIAL_STEPS. The final run is FINAL times as long.
PASSES, TRIAL_STEPS, FINAL = 4, (10_000, 200_000), 12


class _Search:
    """Fits candidates in a thread pool, and collects them."""

    def __init__(self, data: KFoldData, pool: ThreadPoolExecutor, bars: Progress) -> None:
        self.data, self._pool, self._bars, self._fitted = data, pool, bars, 0
        self.candidates: list[Candidate] = []

    def map(self, label: str, function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
        """Apply a function to each argument in the pool, with a progress bar."""
        return list(self._bars.track(self._pool.map(function, arguments), len(arguments), description=label))

    def networks(
        self, label: str, transform: Floats, number: int, choices: list[TdSettings]
    ) -> dict[TdSettings, Candidate]:
        """Cross-validate a network for each choice of settings, leaving out those that diverge."""
        jobs = [(choice, fold, self._fitted + i) for i, choice in enumerate(choices) for fold in range(FOLDS)]
        fits, found = self.map(label, lambda job: fit_network(self.data, transform, *job), jobs), {}
        for i, choice in enumerate(choices):
            if None not in (own := fits[i * FOLDS : (i + 1) * FOLDS]):
                found[choice] = candidate_of(self.data, own, choice, f"view {number}")
        self._fitted += len(choices)
        self.candidates += found.values()
        return found

    def best_transform(self, choice: TdSettings) -> tuple[Floats, int]:
        """Learn input transforms in turn, and return the one with the best score and its number, from 1.

        The first only rescales the features. Each next one comes from the networks that were trained with the last.
        """
        transforms, scores = [normalised(self.data, np.eye(self.data.points.shape[1]))], []
        for number in range(1, TRANSFORMS + 1):
            if not (found := self.networks(f"view {number}", transforms[-1], number, [choice]).get(choice)):
                break
            scores.append(self.data.score(found.values))
            transforms.append(gradient_transform(self.data, found.networks))
        best = int(np.argmin(scores or [0]))
        return transforms[best], best + 1


def learn(data: KFoldData, progress: bool) -> tuple[Blend, Floats]:
    """Fit all candidates, and return their blend and the input transform that most of them used."""
    steps, ordered = int(np.clip(PASSES * len(data), *TRIAL_STEPS)), data.log.ordered
    load_kernel()  # before two threads ask for it at once
    # The kernel and NumPy release the GIL. Two threads bound the memory, and their number changes no result.
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(2) as pool,
        Progress(console=Console(stderr=True), disable=not progress) as bars,
    ):
        search = _Search(data, pool, bars)
        transform, number = search.best_transform(TdSettings(8 if ordered else 1, 0.3, steps))
        for found in search.map("LSTD", lambda width: list(lstd.fit_lstd(data, transform, width)), lstd.BANDWIDTHS):
            search.candidates += found
        choices = [TdSettings(n, step, steps) for n, step in product(LOOKAHEADS if ordered else [1], STEP_SIZES)]
        if trials := search.networks("trials", transform, number, choices):
            best = min(trials, key=lambda choice: data.score(trials[choice].values))
            search.networks("final run", transform, number, [replace(best, steps=FINAL * steps)])
        return blend(data, search.candidates, transform, pool.map), transform
