rule td:
    """Every TD job."""
    input:
        expand(TD, job=PLAN.jobs),
        [STAR] * STUDY.race.enabled,


rule td_job:
    """Run all seeds of some settings on one task."""
    input:
        checked(TD, stored_by="td_job", inputs=td_inputs),
        trajectories=td_trajectories,
    output:
        results=TD,
    log:
        f"{OUT}/logs/td/{{job}}.log",
    benchmark:
        f"{OUT}/benchmarks/td/{{job}}.tsv"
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
    group:
        "short"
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
