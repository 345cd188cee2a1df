rule resolved_config:
    """Write the config with every default filled in."""
    output:
        config=CONFIG,
    log:
        f"{OUT}/logs/resolved_config.log",
    benchmark:
        f"{OUT}/benchmarks/resolved_config.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        **stage(
            "resolved_config",
            lambda wildcards: {"config": STUDY.model_dump()},
            lambda wildcards, input, output: {"out": output.config},
        ),
    shell:
        RUN


rule tables:
    """Gather the TD jobs into curves, summaries and paired comparisons."""
    input:
        td=rules.td.input,
        policies=rules.policies.input,
        trajectories=rules.trajectories.input,
    output:
        tables(catalog.STUDY_TABLES),
    log:
        f"{OUT}/logs/tables.log",
    benchmark:
        f"{OUT}/benchmarks/tables.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        **stage("tables", lambda wildcards: {"config": STUDY.model_dump(exclude={"figures"})}, whole_folder),
    shell:
        RUN
