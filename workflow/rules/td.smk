rule td:
    """Every TD job."""
    input:
        expand(TD, job=PLAN.jobs),


rule td_job:
    """Run all seeds of some settings on one task."""
    input:
        checked(TD, stored_by="td_job"),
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
        mem_mb=growing(td_megabytes),
        runtime=growing(td_minutes),
        gpu=gpu_request,
    params:
        **stage("td", td_settings, td_paths, job_reads=td_reads),
    shell:
        RUN
