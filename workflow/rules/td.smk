import re


rule td:
    """Every TD job."""
    input:
        expand(TD, job=PLAN.jobs),
        [STAR] * STUDY.race.enabled,


# Under `device: cuda` the jobs that take a GPU have a rule of their own, which a profile can send to a GPU partition.
GPU_JOBS = [name for name in PLAN.jobs if STUDY.device == "cuda" and device_of(name) == "cuda"]
ANY_GPU_JOB = "|".join(map(re.escape, GPU_JOBS)) or "(?!)"

for td_rule, job_names in {"td_job": rf"(?!(?:{ANY_GPU_JOB})\.(?:npz|log|tsv)$).+", "td_gpu_job": ANY_GPU_JOB}.items():

    rule:
        """Run all seeds of some settings on one task."""
        name:
            td_rule
        input:
            checked(TD, stored_by=td_rule),
            trajectories=td_trajectories,
        output:
            results=TD,
        log:
            f"{OUT}/logs/td/{{job}}.log",
        benchmark:
            f"{OUT}/benchmarks/td/{{job}}.tsv"
        wildcard_constraints:
            job=job_names,
        group:
            td_group
        threads: 1
        resources:
            mem_mb=requested("td_job", "megabytes"),
            runtime=requested("td_job", "minutes"),
            gpu=gpu_request,
        params:
            **stage("td", lambda wildcards: PLAN.td_arguments(wildcards.job), td_paths, job_reads=td_reads),
        shell:
            RUN


rule star:
    """Run the race's check on Baird's star."""
    input:
        checked(STAR),
    output:
        results=STAR,
    log:
        f"{OUT}/logs/star.log",
    benchmark:
        f"{OUT}/benchmarks/star.tsv"
    threads: 1
    resources:
        mem_mb=requested("star", "megabytes"),
        runtime=requested("star", "minutes"),
    params:
        **stage(
            "star",
            lambda wildcards: {"design": catalog.EXPERIMENTS["race"].design},
            lambda wildcards, input, output: {"out": output.results},
        ),
    shell:
        RUN
