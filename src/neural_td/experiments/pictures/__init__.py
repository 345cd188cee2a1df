"""Record the values that each arm learns, state by state, on each task's first policy."""

from collections.abc import Iterator
from itertools import product

from neural_td.config import StudyConfig
from neural_td.study.cells import Cell, focus_setting, own_job, slug, sources
from neural_td.study.experiment import Experiment


def cells(study: StudyConfig) -> Iterator[Cell]:
    for source, (name, arm) in product(sources(study), study.all_arms.items()):
        setting = focus_setting(study, source.task, arm, study.focus[1], keep_values=True, policies=1)
        yield Cell("pictures", "", source, name, setting, own_job(f"pictures/{slug(source.task)}", name, arm))


EXPERIMENT = Experiment(
    "robustness", cells=cells, tables=("learned_values.parquet",), figures=("learned_map", "learned_episode")
)
