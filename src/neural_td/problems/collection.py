"""Write a problem's episodes and true values, in the files that an environment's have."""

from pathlib import Path
from typing import Any

import numpy as np

from neural_td.core.transitions import Transitions, rows_of
from neural_td.problems.checked import CheckedProblem, rehearsed_problem
from neural_td.tasks import truth
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.sizes import MOST_HELD_OUT_ROWS, TEST_SPLITS, Collection

# Neighbours on a path are alike, so test rows are drawn from one that is this many times as long.
_THINNING = 20


def _save_formula(problem: CheckedProblem, path: Transitions, plan: Collection, folder: Path, split: str) -> None:
    chosen = np.random.default_rng(plan.seed).permutation(len(path))[: plan.held_out_steps]
    rows, shown = Transitions(**rows_of(path, chosen)), path.states[: truth.SHOWN_ROWS]
    values = {
        "values": [problem.true_values(rows.states, gamma) for gamma in plan.gammas],
        "next_values": [problem.next_values(rows, gamma) for gamma in plan.gammas],
        "shown_values": [problem.true_values(shown, gamma) for gamma in plan.gammas],
    }
    truth.save_formula(folder, split, rows, plan.gammas, values)


def collect(name: str, settings: dict[str, Any], plan: Collection, folder: Path) -> dict[str, Any]:
    """Sample a path to train on, and two to test on, of which only the start and the test rows are kept."""
    problem, facts = rehearsed_problem(name, settings), dict[str, Any](noisy=True)
    tested = truth.SHOWN_ROWS if problem.finite else min(_THINNING * plan.held_out_steps, MOST_HELD_OUT_ROWS)
    for number, split in enumerate(("training", *TEST_SPLITS), 1):
        path, states = problem.path([plan.seed, number], tested if split in TEST_SPLITS else plan.path_steps)
        episodes = Episodes.of_path(path)
        facts |= {f"{split}_steps": len(path), f"{split}_episodes": len(episodes.lengths)}
        if split in TEST_SPLITS:
            if (own := problem.finite) and states is not None:
                truth.save_table(folder, split, own.moves, own.features, own.visits, states)
            else:
                _save_formula(problem, path, plan, folder, split)
            episodes = Episodes.of_path(Transitions(**rows_of(path, slice(truth.SHOWN_ROWS))))
        episodes.save(folder / f"{split}.npz")
    weights = problem.initial_weights(path.states.shape[1])
    return facts if weights is None else facts | {"initial_weights": weights.tolist()}
