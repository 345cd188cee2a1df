"""The finished runs of a study, from which each experiment makes its tables."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from neural_td.analysis.comparison import comparison_table, pairs, pooled_table
from neural_td.analysis.results import task_name, where
from neural_td.analysis.runs import Finished
from neural_td.analysis.truth import sentences
from neural_td.config import StudyConfig
from neural_td.core.arrays import Indices
from neural_td.files import read_json
from neural_td.pipeline.artifacts import Design
from neural_td.pipeline.store import entry_of
from neural_td.tasks.episodes import Episodes
from neural_td.tasks.truth import REPEATED, SINGLE, load_truth

Tables = dict[str, Any]  # DataFrames or LaTeX by file name; where experiments give the same name, rows are joined


@dataclass(frozen=True)
class Evidence:
    """A study's results: each cell with its curves in `finished`, and a row for each run in `runs`."""

    study: StudyConfig
    folder: Path
    design: Design
    finished: list[Finished]
    runs: pd.DataFrame
    chain_seeds_left_out: tuple[int, ...] = ()

    def of(self, *experiments: str) -> list[Finished]:
        """Return the cells of these experiments, with their results."""
        return [each for each in self.finished if each.cell.experiment in experiments]

    def compared(self, baseline: str = "constant", runs: pd.DataFrame | None = None, **wanted: Any) -> Tables:
        """Make the rows of `comparison.csv` and `pooled_comparison.csv`: each arm's error ÷ that of `baseline`.

        It reads `runs`, by default the study's, where each column in `wanted` has the value that is given there.
        """
        found = pairs(where(self.runs if runs is None else runs, **wanted), self.study.swept_columns, baseline)
        pooled = pooled_table(found, self.study.added_problem)
        return {"comparison.csv": comparison_table(found), "pooled_comparison.csv": pooled}

    def shown(self, finished: Finished) -> tuple[Episodes, Indices, dict[str, Any]]:
        """Load the held-out episodes of a cell's first policy, the rows that figures show, and columns of their truth.

        Repeated returns are not taken along whole episodes, so there a figure shows the one return that followed.
        """
        name, objective = (
            finished.cell.source.trajectories(finished.cell.setting.replicates.first_policy),
            finished.cell.setting.objective,
        )
        entry = entry_of(self.folder / "trajectories" / f"{name}.json")
        truth, episodes = load_truth(entry, "held_out", objective.gamma, objective.held_out_steps)
        kind, error = (SINGLE, truth.shown_values.std()) if truth.kind == REPEATED else (truth.kind, truth.error)
        return episodes, truth.shown, {"true_value": truth.shown_values, "truth": kind, "truth_error": error}

    def truth(self, experiment: str) -> str:
        """Say what an experiment's runs were scored against."""
        return sentences(where(self.runs, experiment=experiment), partial(task_name, self.study))

    def on_chains(self, experiment: str) -> pd.DataFrame:
        """Load the rows that an experiment's `runs.py` gave on finite chains, with a column for the seed."""
        rows = []
        for seed in self.study.seeds_of(self.study.theory):
            if seed in self.chain_seeds_left_out:
                continue
            entry = entry_of(self.folder / "theory" / f"seed{seed}.json")
            rows += [row | {"seed": seed} for row in read_json(entry / f"{experiment}.json")]
        return pd.DataFrame(rows)
