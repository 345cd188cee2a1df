"""The paper's own experiment: a constant radius against a decaying one, over tasks, depths and widths."""

from collections.abc import Iterator
from itertools import product

from neural_td.config import StudyConfig
from neural_td.core.metrics import SURFACE
from neural_td.study.cells import Cell, arm_setting, own_job, slug, sources
from neural_td.study.experiment import Experiment


def cells(study: StudyConfig) -> Iterator[Cell]:
    """Run every arm on the grid. Arms with the same radius share a job, and so their runs."""
    for source, depth, width, (name, arm) in product(
        sources(study), study.depths, study.widths, study.all_arms.items()
    ):
        setting = arm_setting(study, source.task, arm, depth, width)
        radius = setting.algorithm.radius
        ball = "unprojected" if radius is None else f"{arm.projection}{radius!r}"
        job = f"main/{slug(source.task)}/depth{depth}-width{width}"
        yield Cell("main", "", source, name, setting, own_job(job, name, arm) if arm.method else f"{job}-{ball}")


EXPERIMENT = Experiment(
    "main",
    cells=cells,
    tables=("curve_summary.parquet", "comparison.csv", "pooled_comparison.csv"),
    figures=("figure2", "figure3", "figure4", "value_error", "final_error"),
    design={"surface": SURFACE},
)
