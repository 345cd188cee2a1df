"""The time left: an estimate for each job, corrected by the jobs that have finished."""

from collections import defaultdict

from neural_td.console.jobs import Schedule, ScheduledJob

# On one core of the machine in docs/performance.md.
_COMPILE_SECONDS = 15
# Finished jobs count for as much as the first estimate once they amount to this many seconds.
_TRUST_SECONDS = 10
# A stage mostly waits for the one before, but for these, which share the cores.
_CONCURRENT = ("policies", "trajectories", "TD runs", "theory")


def _timed(schedule: Schedule) -> list[ScheduledJob]:
    """The finished jobs whose times say how long others will take."""
    if schedule.on_cluster:  # there, a job's time includes its wait in the queue
        return []
    done = sorted((job for job in schedule.jobs.values() if job.state == "done"), key=lambda job: job.started)
    # The first TD job on each core may have waited for the kernel to compile, which dwarfs a short job.
    first = [job for job in done if job.stage == "TD runs"][: schedule.slots]
    return [job for job in done if job.seconds > _COMPILE_SECONDS or job not in first]


def seconds_left(schedule: Schedule, now: float) -> float:
    """Forecast how much longer the run will take, at the time `now` of `time.monotonic`.

    A job's estimate is scaled by a pace, the seconds taken for each second estimated. The pace starts at 1, and moves
    towards that of ever more similar finished jobs: the TD runs, whose good estimates tell how fast this machine is,
    then the job's own stage, and then the jobs of its rule that had the same estimate.
    """
    taken: dict[object, float] = defaultdict(float)
    estimated: dict[object, float] = defaultdict(float)
    for job in _timed(schedule):
        for group in (job.stage, (job.rule, job.seconds)):
            taken[group] += job.ended - job.started
            estimated[group] += job.seconds

    phases = defaultdict(list)
    for job in schedule.jobs.values():
        if job.stage and job.state in ("waiting", "running"):
            pace = 1.0
            for kind in dict.fromkeys(["TD runs", job.stage, (job.rule, job.seconds)]):
                pace = (taken[kind] + pace * _TRUST_SECONDS) / (estimated[kind] + _TRUST_SECONDS)
            spent = now - job.started if job.state == "running" and not schedule.on_cluster else 0.0
            left = max(job.seconds * pace - spent, spent / 5)  # an overdue job is not about to end
            phases[_CONCURRENT if job.stage in _CONCURRENT else job.stage].append(left)
    return sum(max(sum(seconds) / schedule.slots, *seconds) for seconds in phases.values())
