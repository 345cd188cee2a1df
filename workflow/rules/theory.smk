rule theory:
    """The theory chapter's tables and figures."""
    input:
        lambda wildcards: branch_outputs("theory"),


rule theory_seed:
    """Run every experiment on finite chains for one seed, or link to them if the store has them."""
    input:
        checked(THEORY, stored_by="theory_seed"),
    output:
        link=THEORY,
    log:
        f"{OUT}/logs/theory/seed{{seed}}.log",
    benchmark:
        f"{OUT}/benchmarks/theory/seed{{seed}}.tsv"
    group:
        "chains"
    threads: 1
    resources:
        mem_mb=requested("theory_seed", "megabytes"),
        runtime=requested("theory_seed", "minutes"),
    params:
        **stage("theory", theory_settings, stored, *parts_of(ON_CHAINS, "runs.py")),
    shell:
        RUN


rule theory_tables:
    """Summarise the theory experiments over seeds."""
    input:
        checked(*tables(catalog.tables_of(STUDY, "theory"))),
        seeds=expand(THEORY, seed=PLAN.theory_seeds),
        td=expand(TD, job={cell.job for cell in catalog.cells_of(STUDY, "theory")}),
    output:
        tables(catalog.tables_of(STUDY, "theory")),
    log:
        f"{OUT}/logs/theory_tables.log",
    benchmark:
        f"{OUT}/benchmarks/theory_tables.tsv"
    group:
        "summary"
    threads: 1
    resources:
        mem_mb=requested("theory_tables", "megabytes"),
        runtime=requested("theory_tables", "minutes"),
    params:
        **tables_stage("theory"),
    shell:
        RUN
