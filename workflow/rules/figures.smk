rule figures:
    """Every figure."""
    input:
        figure_files(*STUDY.chapters),


rule sweep:
    """The sweep's tables and figure."""
    input:
        lambda wildcards: branch_outputs("sweep"),


rule race:
    """The race's tables and figures."""
    input:
        lambda wildcards: branch_outputs("race"),


rule long_runs:
    """The tables and figures of the chapter of long runs."""
    input:
        lambda wildcards: branch_outputs("long_runs"),


rule robustness:
    """The robustness chapter's tables and figures."""
    input:
        lambda wildcards: branch_outputs("robustness"),


for chapter in STUDY.chapters:

    rule:
        name:
            f"{chapter}_figures"
        input:
            checked(*figure_files(chapter)),
            config=CONFIG,
            tables=tables(catalog.tables_of(STUDY, *(["theory"] if chapter == "theory" else TASK_CHAPTERS))),
        output:
            [captioned(chapter, file) for file in figure_files(chapter)],
        log:
            f"{OUT}/logs/figures/{chapter}.log",
        benchmark:
            f"{OUT}/benchmarks/figures/{chapter}.tsv"
        group:
            "summary"
        threads: 1
        resources:
            mem_mb=requested("figures", "megabytes"),
            runtime=requested("figures", "minutes"),
        params:
            **figures_stage(chapter),
        shell:
            RUN
