rule td:
    """Every TD job."""
    input:
        expand(TD, job=PLAN.jobs),


rule td_job:
    """Run all seeds of one task, depth, width and radius."""
    input:
        trajectories=lambda wildcards: trajectories_of(PLAN.jobs[wildcards.job].source),
    output:
        results=TD,
    log:
        f"{OUT}/logs/td/{{job}}.log",
    benchmark:
        f"{OUT}/benchmarks/td/{{job}}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
        gpu=gpus,
    params:
        **stage("td", td_settings, td_paths),
    shell:
        RUN
