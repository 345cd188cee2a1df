rule resolved_config:
    """Write the config with every default filled in."""
    input:
        checked(CONFIG),
    output:
        config=CONFIG,
    log:
        f"{OUT}/logs/resolved_config.log",
    benchmark:
        f"{OUT}/benchmarks/resolved_config.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        **stage("resolved_config", lambda wildcards: catalog.config_arguments(PLAN), whole_folder),
    shell:
        RUN


rule tables:
    """Gather the TD jobs into curves, summaries and paired comparisons."""
    input:
        checked(*tables(catalog.tables_of(STUDY, *TASK_CHAPTERS))),
        config=ancient(CONFIG),  # so that the folder never has tables of another config than it records
        td=rules.td.input,
        policies=rules.policies.input,
        trajectories=rules.trajectories.input,
    output:
        tables(catalog.tables_of(STUDY, *TASK_CHAPTERS)),
    log:
        f"{OUT}/logs/tables.log",
    benchmark:
        f"{OUT}/benchmarks/tables.tsv"
    group:
        "summary"
    threads: 1
    resources:
        mem_mb=requested("tables", "megabytes"),
        runtime=requested("tables", "minutes"),
    params:
        **tables_stage(*TASK_CHAPTERS),
    shell:
        RUN


rule claims:
    """Judge each claim by its rule, on all runs and on subsets of them, and write the LaTeX tables."""
    input:
        checked(*tables(catalog.CLAIM_TABLES)),
        config=CONFIG,
        tables=tables(catalog.tables_of(STUDY, *STUDY.chapters)),
    output:
        report(f"{OUT}/tables/claims.csv", caption="../report/claims.rst", category="report"),
        tables(["claims.tex", "comparison.tex"]),
    log:
        f"{OUT}/logs/claims.log",
    benchmark:
        f"{OUT}/benchmarks/claims.tsv"
    group:
        "summary"
    threads: 1
    resources:
        mem_mb=requested("claims", "megabytes"),
        runtime=requested("claims", "minutes"),
    params:
        **stage(
            "claims",
            lambda wildcards: {},
            whole_folder,
            *parts_of(EXPERIMENTS, "__init__.py", "tables.py", "claims.py"),
        ),
    shell:
        RUN
