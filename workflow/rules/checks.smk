from neural_td.engines import devices, gpus
from neural_td.study import checks


def check_inputs():
    """Try each task and each user's method that has a job to do, so that a mistake stops the run before it starts."""
    jobs = [job for job in SNAKEMAKE.pending_jobs() if job.rule.name in ("policy", "collect")]
    td_jobs = [PLAN.jobs[job.wildcards.job] for job in SNAKEMAKE.pending_jobs() if job.rule.name == "td_job"]
    try:
        if td_jobs:
            checks.check_metrics(PLAN)
        for arm in sorted({arm for job in td_jobs for arm in job.arms} & set(STUDY.all_arms)):
            for line in checks.check_arm(PLAN, arm):
                print(line, file=sys.stderr)
        for task in sorted({task_of(job.wildcards) for job in jobs}):
            for line in checks.check_task(PLAN, task):
                print(line, file=sys.stderr)
    except StudyError as error:
        sys.exit(f"Error: {error}")


def prepare_gpus():
    """Stop a local run that needs a GPU if none works, and limit its GPU jobs to what the GPUs can hold."""
    if on_this_machine() and any(device_of(name) == "cuda" for name in PLAN.jobs):
        try:
            devices.check_gpu("cuda")
        except RuntimeError as error:
            sys.exit(f"Error: {error}")
        SNAKEMAKE.cap("gpu", len(gpus.working_gpus()) * devices.JOBS_PER_GPU)
