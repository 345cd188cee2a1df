rule theory:
    """The theory chapter's tables and figures."""
    input:
        lambda wildcards: branch_outputs("theory"),


rule theory_seed:
    """Run every experiment on finite chains for one seed, or link to them if the store has them."""
    output:
        link=THEORY,
    log:
        f"{OUT}/logs/theory/seed{{seed}}.log",
    benchmark:
        f"{OUT}/benchmarks/theory/seed{{seed}}.tsv"
    group:
        "chains"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(costs.THEORY_MEGABYTES),
        runtime=growing(costs.theory_minutes(STUDY.theory)),
    params:
        **stage("theory", theory_settings, stored),
    shell:
        RUN


rule theory_tables:
    """Summarise the theory experiments over seeds."""
    input:
        seeds=expand(THEORY, seed=PLAN.theory_seeds),
        td=expand(TD, job={cell.job for cell in PLAN.cells if cell.experiment == "stability"}),
    output:
        tables(catalog.tables_of("theory")),
    log:
        f"{OUT}/logs/theory_tables.log",
    benchmark:
        f"{OUT}/benchmarks/theory_tables.tsv"
    group:
        "summary"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        **stage("theory_tables", study_settings, whole_folder),
    shell:
        RUN
