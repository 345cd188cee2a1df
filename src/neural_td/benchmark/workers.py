"""Run an entrant's jobs in several processes, and print their progress."""

import sys
import time
from concurrent.futures import Executor, as_completed
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

import loky

from neural_td.durations import duration, roughly
from neural_td.engines.gpu_slots import confined_to, offer_to_jobs
from neural_td.report.stages.in_process import Stages, run_stage_here
from neural_td.report.wording import counted
from neural_td.storage.watching import start_watch
from neural_td.study.plan import Plan
from neural_td.study.processes import process_pool
from neural_td.study.stages.start import collect_seldom
from neural_td.study.stages.td import run_td

_SECONDS_BETWEEN_LINES = 10
# A worker never leaves the contexts that it enters here.
_WORKER_LIFETIME = ExitStack()


def _start_worker(device: str) -> None:
    """Prepare a new process. It stays on the CPU, or waits for a slot on one GPU and keeps that for all its jobs."""
    _WORKER_LIFETIME.enter_context(confined_to(device))
    collect_seldom()
    start_watch()


def workers(cores: int | None, device: str) -> AbstractContextManager[Executor]:
    """Start `cores` processes, by default one per core. For `cuda`, start no more than the GPUs take at once."""
    count = loky.cpu_count() if cores is None else cores
    if device == "cuda":
        count = min(count, offer_to_jobs())
    return process_pool(count, partial(_start_worker, device))


def _progress_line(label: str, done: int, total: int, seconds: float) -> str:
    line = f"{label}: {done} of {total} jobs done after {duration(seconds)}"
    if done < total:
        line += f", about {roughly(seconds * (total - done) / done)} left"
    return line


def _what_the_jobs_are(plan: Plan, entrant: str, job_count: int) -> str:
    """Explain the number of jobs, which counts the classic counterexamples as well as the race's tasks."""
    tasks = {cell.source.task for cell in plan.cells if cell.arm == entrant}
    classics = tasks & set(plan.study.classic_tasks)
    line = f"{counted(job_count, 'job')}, for {counted(len(tasks - classics), 'task')}"
    if classics:
        line += f" and {counted(len(classics), 'convergence test')}"
    return line


def run_jobs(pool: Executor, stages: Stages, arguments_by_arm: dict[str, dict[str, Any]], progress: bool) -> None:
    """Run some arms' TD jobs. Each keeps the runs that it finished before, if the code and the device are the same."""
    jobs = [
        pool.submit(run_stage_here, stages.folder, run_td, [f"td/{name}.npz"], **stages.td_arguments(name), **arguments)
        for arm, arguments in arguments_by_arm.items()
        for name in stages.plan.jobs_of(arm)
    ]
    entrant, *rivals = arguments_by_arm
    label = f"{entrant} and {counted(len(rivals), 'rival')}" if rivals else entrant
    if progress:
        print(f"{label}: {_what_the_jobs_are(stages.plan, entrant, len(jobs))}", file=sys.stderr)
    start = time.monotonic()
    last_printed = start
    for done, job in enumerate(as_completed(jobs), 1):
        job.result()
        now = time.monotonic()
        if progress and (now - last_printed >= _SECONDS_BETWEEN_LINES or done == len(jobs)):
            print(_progress_line(label, done, len(jobs), now - start), file=sys.stderr)
            last_printed = now
