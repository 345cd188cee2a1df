from neural_td.engines import devices, gpus
from neural_td.pipeline.scheduling import cap
from neural_td.study import checks


def check_inputs():
    """Before a run: try each task and each arm that has a job to do."""
    jobs = [job for job in workflow.dag.needrun_jobs() if job.rule.name in ("policy", "collect")]
    td_jobs = [PLAN.jobs[job.wildcards.job] for job in workflow.dag.needrun_jobs() if job.rule.name == "td_job"]
    try:
        for arm in sorted({arm for job in td_jobs for arm in job.arms} & set(STUDY.own_arms)):
            checks.check_arm(PLAN, arm)
        for task in sorted({task_of(job.wildcards) for job in jobs}):
            for line in checks.check_task(PLAN, task):
                print(line, file=sys.stderr)
    except StudyError as error:
        sys.exit(f"Error: {error}")


def prepare_gpus():
    """Before a local run: refuse `cuda` without a GPU that works, and start no more GPU jobs than there are seats."""
    if on_this_machine() and any(device_of(name) == "cuda" for name in PLAN.jobs):
        try:
            devices.check_gpu("cuda")
        except RuntimeError as error:
            sys.exit(f"Error: {error}")
        cap(workflow, "gpu", len(gpus.working_gpus()) * devices.JOBS_PER_GPU)
