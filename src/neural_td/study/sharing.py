"""Share a slow method's runs out over several jobs, so that a cluster can run them side by side."""

from collections import defaultdict
from dataclasses import replace

from neural_td.study.cells import Cell
from neural_td.study.costs import run_seconds

MAX_JOBS = 5000
# A job that is estimated at less than this is left whole, since each part would import and compile again.
LONGEST_WHOLE_SECONDS = 120


def _can_be_shared(cell: Cell) -> bool:
    """The kernel's jobs are short. One policy's seeds stay together if they share their tuning."""
    setting = cell.setting
    slow = setting.algorithm.method or setting.needs_rule
    return bool(slow) and (setting.replicates.policies > 1 or not setting.tuning.tune)


def shared_out(cells: list[Cell]) -> list[Cell]:
    """Mark the cells of the long jobs, to be run by policy or else by seed, unless that would make too many jobs."""
    by_job = defaultdict(list)
    for cell in cells:
        by_job[cell.job].append(cell)
    long = {
        job
        for job, own in by_job.items()
        if all(_can_be_shared(cell) for cell in own)
        and run_seconds([cell.setting for cell in own]) > LONGEST_WHOLE_SECONDS
    }
    parts = sum(max(cell.setting.replicates.part_count for cell in by_job[job]) for job in long)
    fits = len(by_job) + parts <= MAX_JOBS / 4  # three chapters can share theirs out
    return [replace(cell, shared_out=True) if fits and cell.job in long else cell for cell in cells]
