"""Compare the arms at their own best step sizes, by running each on the same grid of step sizes."""

from collections.abc import Iterator
from itertools import product

from neural_td.config import StudyConfig
from neural_td.config.arms import PAPER_ARMS
from neural_td.core.settings import TUNING_SEED_OFFSET
from neural_td.study.cells import Cell, focus_setting, own_job, slug, sources, with_step_size
from neural_td.study.experiment import Experiment


def shared_step(study: StudyConfig, task: str, arm: str) -> float:
    """An arm's step size before tuning, which its grid multiplies."""
    return (PAPER_ARMS | study.all_arms)[arm].step_size or with_step_size(study, task).step_size


def cells(study: StudyConfig) -> Iterator[Cell]:
    """Run every arm at every step size, on the validation seeds and on the reported ones.

    With the whole grid on both, the choice needs no second round of jobs.
    """
    factors, arms = sorted({1.0, *study.robustness.step_size_factors}), PAPER_ARMS | study.all_arms
    first_seeds = {"validation": study.first_seed + TUNING_SEED_OFFSET, "held_out": study.first_seed}
    for source, split, name, factor in product(sources(study), first_seeds, arms, factors):
        stepped, arm = with_step_size(study, source.task), arms[name].model_copy(update={"tune": {}})
        setting = focus_setting(stepped, source.task, arm, study.focus[1], split=split)
        setting = setting.changed(
            first_seed=first_seeds[split], step_size=shared_step(study, source.task, name) * factor
        )
        job = own_job(f"step_grid/{slug(source.task)}/{split}", name, arm)
        yield Cell("step_grid", f"{split}, step {setting.algorithm.step_size:.6g}", source, name, setting, job)


EXPERIMENT = Experiment(
    "robustness", cells=cells, tables=("tuning.csv", "comparison.csv", "pooled_comparison.csv"), figures=("step_grid",)
)
