"""Make the tables of some experiments from a study's finished runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.runs import gather, runs_table
from neural_td.analysis.truth import with_truth
from neural_td.config import StudyConfig
from neural_td.experiments import catalog, parts
from neural_td.pipeline.artifacts import Design
from neural_td.tasks.truth import EXACT


def evidence_of(study: StudyConfig, folder: Path, chapters: list[str]) -> Evidence:
    """Load the runs of some chapters from a study's folder."""
    finished = gather(catalog.cells_of(study, *chapters), catalog.searches_of(study, *chapters), folder, study)
    return Evidence(study, folder, Design(), finished, runs_table(finished, study))


def tables_of(experiments: Iterable[str], evidence: Evidence) -> Tables:
    """Make these experiments' tables, by file name. The rows that several give to one file are joined."""
    texts: Tables = {}
    pieces: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for name, module in parts.modules(experiments, "tables").items():
        experiment = catalog.EXPERIMENTS[name]
        for file, table in module.tables(replace(evidence, design=Design(**experiment.design))).items():
            if isinstance(table, str):
                texts[file] = table
            elif experiment.chapter == "theory" and "task" not in table:
                pieces[file].append(table.assign(truth=EXACT, truth_error=0.0))
            else:
                pieces[file].append(with_truth(table, evidence.runs, name))
    return texts | {file: pd.concat(tables, ignore_index=True) for file, tables in pieces.items()}
