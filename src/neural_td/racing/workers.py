"""Run an entrant's jobs on several cores, and say how far they are."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from typing import Any

import loky

from neural_td.console.wording import duration, roughly
from neural_td.errors import StudyError
from neural_td.notebook.stages import Stages, run_script
from neural_td.pipeline.start import collect_seldom
from neural_td.watching import start_watch

# A job has one core, as under Snakemake, since the number of threads changes sums.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC"], "1")
_ON_THE_CPU = {"JAX_PLATFORMS": "cpu"}
# A worker whose command was killed ends after this long without work.
_IDLE_SECONDS = 60
_SECONDS_BETWEEN_LINES = 10


def _start_worker() -> None:
    collect_seldom()
    start_watch()


@contextmanager
def workers(cores: int | None) -> Iterator[Executor]:
    """Start `cores` processes, by default one per core. Unlike the standard library's, they take a notebook's class."""
    variables = _ONE_THREAD | _ON_THE_CPU
    pool = loky.ProcessPoolExecutor(cores, timeout=_IDLE_SECONDS, initializer=_start_worker, env=variables)
    try:
        yield pool
    except BrokenExecutor:
        raise StudyError("the method's process died, perhaps for lack of memory. Finished jobs are kept.") from None
    finally:
        pool.shutdown(kill_workers=True)


def run_jobs(pool: Executor, stages: Stages, arm: str, arguments: dict[str, Any], progress: bool) -> None:
    """Run an arm's TD jobs. Each takes over what it finished before, if the code is the same."""
    jobs = [
        pool.submit(run_script, stages.folder, "td", [f"td/{name}.npz"], **stages.td_arguments(name), **arguments)
        for name in stages.plan.jobs_of(arm)
    ]
    began = shown = time.monotonic()
    for done, job in enumerate(as_completed(jobs), 1):
        job.result()
        now, left = time.monotonic(), len(jobs) - done
        if progress and (now - shown >= _SECONDS_BETWEEN_LINES or not left):
            shown, forecast = now, f", about {roughly((now - began) * left / done)} left" * bool(left)
            print(f"{arm}: {done} of {len(jobs)} jobs done after {duration(now - began)}{forecast}", file=sys.stderr)
