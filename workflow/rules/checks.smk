from neural_td.engines import devices, gpu_slots
from neural_td.study import checks


def check_cluster():
    """Stop a run whose jobs Slurm would refuse, and see that a later refusal is reported."""
    if not (executor := SNAKEMAKE.slurm_executor()):
        return
    from neural_td.pipeline import slurm  # the plugin would slow every other start

    slurm.report_failures_of_groups(executor)
    try:
        for line in slurm.check_requests(executor, SNAKEMAKE.pending_submissions(OUT)):
            logger.warning(line)
    except StudyError as error:
        raise WorkflowError(str(error)) from None  # unlike sys.exit, this reaches Snakemake's log


@gpu_slots.jax_on_cpu()
def check_inputs():
    """Try each task and each user's method that has a job to do, so that a mistake stops the run before it starts."""
    tasks = map(task_of, SNAKEMAKE.pending_wildcards(POLICY) + SNAKEMAKE.pending_wildcards(TRAJECTORIES))
    td_jobs = [PLAN.jobs[wildcards.job] for wildcards in SNAKEMAKE.pending_wildcards(TD)]
    try:
        if td_jobs:
            checks.check_device(PLAN)
            checks.check_metrics(PLAN)
        for arm in sorted({arm for job in td_jobs for arm in job.arms} & set(STUDY.all_arms)):
            for line in checks.check_arm(PLAN, arm):
                print(line, file=sys.stderr)
        for task in sorted(set(tasks)):
            for line in checks.check_task(PLAN, task):
                print(line, file=sys.stderr)
    except StudyError as error:
        sys.exit(f"Error: {error}")


def prepare_gpus():
    """Stop a local run that needs a GPU if none works, and limit its GPU jobs to what the GPUs can hold."""
    if on_this_machine() and any(map(gpu_request, SNAKEMAKE.pending_wildcards(TD))):
        try:
            devices.check_gpu("cuda")
        except RuntimeError as error:
            sys.exit(f"Error: {error}")
        SNAKEMAKE.cap("gpu", gpu_slots.offer_to_jobs())
