"""A pool of worker processes, for the commands that run without Snakemake."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager

import loky

from neural_td.errors import StudyError

# A job has one core, as under Snakemake, since the number of threads changes sums.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC"], "1")
# A worker whose command was killed ends after this long without work.
_IDLE_SECONDS = 60


@contextmanager
def process_pool(count: int, start_worker: Callable[[], None]) -> Iterator[Executor]:
    """Start `count` processes, each of which first calls `start_worker`, and kill them on leaving.

    They are loky's, which unlike the standard library's can be sent a class that a notebook defines.
    """
    # loky replaces a worker that has grown, as one does by compiling rules. No job is lost, so that needs no warning.
    warnings.filterwarnings("ignore", "A worker was restarted")
    pool = loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, initializer=start_worker, env=_ONE_THREAD)
    try:
        yield pool
    except BrokenExecutor:
        raise StudyError(
            "a worker process died, perhaps for lack of memory. Run the same command with fewer --cores."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)
