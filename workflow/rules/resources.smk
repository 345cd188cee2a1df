import shutil

from neural_td.console.jobs import stage_of
from neural_td.engines import devices
from neural_td.study import costs


def device_of(name):
    """`auto` looks at this machine's GPUs, so it means the CPU for jobs that a cluster runs elsewhere."""
    settings = PLAN.jobs[name].settings
    if all(each.model for each in settings) or any(each.model == "method" or each.method == "l2" for each in settings):
        return "cpu"
    if STUDY.device != "auto":
        return STUDY.device
    if STUDY.engine not in ("auto", "torch"):
        return "cpu"
    # Without the driver's tool there is no GPU, and torch need not be imported to find that out.
    if not on_this_machine() or not shutil.which("nvidia-smi"):
        return "cpu"
    return "cuda" if costs.gpu_pays(settings, devices.gpu_for_auto) else "cpu"


def gpu_request(wildcards):
    return 1 if device_of(wildcards.job) == "cuda" else None


def growing(amount):
    """A request that doubles with each attempt. `amount` is a number, or a function of the wildcards."""
    return lambda wildcards, attempt: int(amount(wildcards) if callable(amount) else amount) * 2 ** (attempt - 1)


def td_minutes(wildcards):
    return costs.minutes(PLAN.td_seconds(wildcards.job))


def td_megabytes(wildcards):
    return PLAN.td_megabytes(wildcards.job, device_of(wildcards.job) == "cuda")


def td_group(wildcards):
    """On a cluster, short CPU jobs go together, since submitting one takes longer than running it."""
    return "short" if device_of(wildcards.job) == "cpu" and PLAN.td_seconds(wildcards.job) < 60 else None


def per_task(estimate):
    return lambda wildcards: estimate(PLAN.tasks[task_of(wildcards)])


def collection_megabytes(wildcards):
    task = task_of(wildcards)
    return costs.collection_megabytes(PLAN.tasks[task], PLAN.entries(task))


def estimated_seconds(job):
    if job.rule.name == "policy":
        return per_task(costs.policy_seconds)(job.wildcards)
    if job.rule.name == "collect":
        return per_task(costs.collection_seconds)(job.wildcards)
    if job.rule.name == "td_job":
        return costs.START_SECONDS + PLAN.td_seconds(job.wildcards.job)
    if job.rule.name == "theory_seed":
        return costs.theory_seconds(STUDY.theory)
    return costs.summary_seconds(stage_of(job.rule.name))
