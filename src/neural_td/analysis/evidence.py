"""What an experiment makes its tables from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from neural_td.analysis.runs import Finished
from neural_td.config import StudyConfig
from neural_td.files import read_json
from neural_td.pipeline.artifacts import Design
from neural_td.pipeline.store import entry_of

Tables = dict[str, Any]  # DataFrames or LaTeX by file name; where experiments give the same name, rows are joined


@dataclass(frozen=True)
class Evidence:
    study: StudyConfig
    folder: Path
    design: Design
    finished: list[Finished]

    def of(self, *experiments: str) -> list[Finished]:
        """The cells of these experiments, with their results."""
        return [each for each in self.finished if each.cell.experiment in experiments]

    def on_chains(self, experiment: str) -> pd.DataFrame:
        """The rows that an experiment's `runs.py` gave, with a column for the seed."""
        rows = []
        for seed in self.study.seeds_of(self.study.theory):
            entry = entry_of(self.folder / "theory" / f"seed{seed}.json")
            rows += [row | {"seed": seed} for row in read_json(entry / f"{experiment}.json")]
        return pd.DataFrame(rows)
