import shutil
from functools import cache

from neural_td.engines import devices
from neural_td.study import costs

cards_here = cache(devices.cuda_cards)


def on_this_machine():
    return workflow.is_main_process and (workflow.local_exec or workflow.dryrun)


def device_of(name):
    """`auto` looks at this machine's cards, so it means the CPU for jobs that a cluster runs elsewhere."""
    if STUDY.device != "auto":
        return STUDY.device
    job = PLAN.jobs[name]
    pays = costs.gpu_pays(job.settings, STUDY.tasks[job.source.task].held_out_steps)
    # Without the driver's tool there is no card, and torch need not be imported to find that out.
    return "cuda" if pays and on_this_machine() and shutil.which("nvidia-smi") and cards_here() else "cpu"


def gpus(wildcards):
    return 1 if device_of(wildcards.job) == "cuda" else None


def prepare_cards():
    """Before a local run: refuse `cuda` without a card, and start no more GPU jobs than there are seats."""
    if on_this_machine() and any(device_of(name) == "cuda" for name in PLAN.jobs):
        if not cards_here():
            sys.exit("device: cuda, but torch finds no CUDA card here. Use `cpu` or `auto`, or submit to a cluster.")
        if "gpu" not in workflow.global_resources:
            workflow.register_resource("gpu", cards_here() * devices.JOBS_PER_CARD)
