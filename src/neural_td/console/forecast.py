"""The time left: an estimate for each job, corrected by the jobs that have finished."""

from collections import defaultdict

from neural_td.console.jobs import Job, Schedule

# On one core of the machine in docs/performance.md.
_COMPILE_SECONDS = 15
# Finished jobs count for as much as the first estimate once they amount to this many seconds.
_TRUST_SECONDS = 10
# Stages in one phase share the cores, and a phase mostly waits for the one before.
_PHASES = (("policies", "trajectories", "TD runs", "theory"), ("tables",), ("figures",), ("report",))


def _pace(finished: list[Job], assumed: float) -> float:
    """Seconds taken for each second estimated."""
    taken = sum(job.ended - job.started for job in finished)
    return (taken + assumed * _TRUST_SECONDS) / (sum(job.seconds for job in finished) + _TRUST_SECONDS)


def _timed(schedule: Schedule) -> list[Job]:
    """The finished jobs whose times say how long others will take."""
    if schedule.on_cluster:  # there, a job's time includes its wait in the queue
        return []
    done = sorted((job for job in schedule.jobs.values() if job.state == "done"), key=lambda job: job.started)
    # The first TD job on each core may have waited for the kernel to compile, which dwarfs a short job.
    first = [job for job in done if job.stage == "TD runs"][: schedule.slots]
    return [job for job in done if job.seconds > _COMPILE_SECONDS or not any(job is each for each in first)]


def _remaining(schedule: Schedule, now: float) -> dict[str | None, list[float]]:
    """The seconds that each unfinished job still needs, by stage."""
    finished: dict[str | None, list[Job]] = defaultdict(list)
    alike: dict[tuple[str, float], list[Job]] = defaultdict(list)
    for job in _timed(schedule):
        finished[job.stage].append(job)
        alike[job.rule, job.seconds].append(job)
    # TD runs have the best estimates, so they tell how fast this machine is.
    machine = _pace(finished["TD runs"], 1.0)
    paces = {stage: _pace(jobs, machine) for stage, jobs in finished.items()} | {"TD runs": machine}

    remaining = defaultdict(list)
    for job in schedule.jobs.values():
        if job.state in ("done", "failed"):
            continue
        seconds = job.seconds * _pace(alike[job.rule, job.seconds], paces.get(job.stage, machine))
        if job.state == "running" and not schedule.on_cluster:
            spent = now - job.started
            seconds = max(seconds - spent, spent / 5)  # an overdue job is not about to end
        remaining[job.stage].append(seconds)
    return remaining


def seconds_left(schedule: Schedule, now: float) -> float:
    remaining, total = _remaining(schedule, now), 0.0
    for phase in _PHASES:
        seconds = [each for stage in phase for each in remaining[stage]]
        total += max([sum(seconds) / schedule.slots, *seconds])
    return total
