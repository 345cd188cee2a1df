import shutil

from neural_td.engines import devices
from neural_td.methods import method_of
from neural_td.study import costs


@jax_on_cpu()  # a user's module is imported here, and may start JAX
def device_of(name):
    """The device of a TD job. `auto` looks at this machine's GPUs, so on a cluster it means the CPU."""
    settings = PLAN.jobs[name].settings
    if not any(method_of(each).uses_gpu for each in settings):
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


def cost_of(kind, wildcards):
    """The estimated cost of a job, whose `kind` is its rule's name."""
    if kind == "policy":
        return PLAN.tasks[task_of(wildcards)].policy_cost
    if kind == "collect":
        return PLAN.tasks[task_of(wildcards)].data_cost(PLAN.entries[task_of(wildcards)])
    if kind in ("td_job", "td_gpu_job"):
        return PLAN.td_cost(wildcards.job, device_of(wildcards.job) == "cuda")
    others = {"theory_seed": costs.theory_cost(STUDY.theory), "tables": costs.tables_cost(PLAN.curve_rows)}
    others["claims"] = costs.claims_cost(PLAN.curve_rows)
    return others.get(kind, costs.SUMMARY)


def requested(kind, amount):
    """A job's request for `megabytes` or `minutes`, which doubles with each attempt."""
    return lambda wildcards, attempt: int(getattr(cost_of(kind, wildcards), amount)) * 2 ** (attempt - 1)


def td_group(wildcards):
    """On a cluster, short CPU jobs go together, since submitting one takes longer than running it."""
    return "short" if device_of(wildcards.job) == "cpu" and PLAN.td_cost(wildcards.job).seconds < 60 else None
