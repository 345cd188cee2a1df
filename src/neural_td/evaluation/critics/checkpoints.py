"""Score the critics of SB3 checkpoints, in several processes if there are several."""

from collections.abc import Sequence
from concurrent.futures import as_completed
from pathlib import Path

import loky
import torch

from neural_td.data.tasks.dry_run import dry_run
from neural_td.data.tasks.environments import Environment
from neural_td.errors import StudyError
from neural_td.evaluation.critics.result import CriticScore
from neural_td.evaluation.critics.sb3_agents import sb3_agent
from neural_td.evaluation.critics.scoring import check_sizes, progress_bar, score_agent
from neural_td.evaluation.critics.true_values import OnProgress
from neural_td.study.processes import process_pool
from neural_td.study.stages.start import collect_seldom

MOST_CHECKPOINTS = 200


def _score(
    path: Path,
    environment: Environment,
    vec_normalize: Path | bool | None,
    seed: int,
    env_steps: int,
    progress: OnProgress = lambda share: None,
) -> CriticScore:
    torch.set_num_threads(1)  # the batches are small, and the number of threads would change sums
    return score_agent(sb3_agent(path, environment, vec_normalize), seed, env_steps, progress)


def score_checkpoints(
    paths: Sequence[Path],
    environment: Environment,
    vec_normalize: Path | bool | None,
    seed: int,
    env_steps: int,
    cores: int | None,
) -> list[CriticScore]:
    """Score each checkpoint, with a progress bar, and return the scores in order of their training steps.

    All are loaded and checked before any is scored. `vec_normalize` is as in `sb3_agent`.
    """
    paths = list({path.resolve(): path for path in paths}.values())
    if len(paths) > MOST_CHECKPOINTS:
        raise StudyError(f"{len(paths):,} checkpoints are more than the {MOST_CHECKPOINTS} that one report can hold.")
    check_sizes(seed, env_steps)
    for path in paths:
        agent = sb3_agent(path, environment, vec_normalize)
    dry_run(environment, agent.actor)

    arguments = (environment, vec_normalize, seed, env_steps)
    if len(paths) == 1:
        with progress_bar("Running the policy", shown=True) as progress:
            return [_score(paths[0], *arguments, progress)]

    count = min(cores or loky.cpu_count(), len(paths))
    with (
        process_pool(count, collect_seldom) as pool,
        progress_bar(f"Running {len(paths)} policies", shown=True) as progress,
    ):
        jobs = [pool.submit(_score, path, *arguments) for path in paths]
        for done, job in enumerate(as_completed(jobs), 1):
            job.result()
            progress(done / len(jobs))
    return sorted((job.result() for job in jobs), key=lambda score: score.numbers["training_steps"])
