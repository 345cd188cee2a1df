rule figures:
    """Every figure."""
    input:
        figure_files(*STUDY.chapters),


rule robustness:
    """The robustness chapter's tables and figures."""
    input:
        lambda wildcards: branch_outputs("robustness"),


for chapter in STUDY.chapters:

    rule:
        name:
            f"{chapter}_figures"
        input:
            config=CONFIG,
            tables=tables(catalog.tables_of(chapter)),
        output:
            [captioned(file) for file in figure_files(chapter)],
        log:
            f"{OUT}/logs/figures/{chapter}.log",
        benchmark:
            f"{OUT}/benchmarks/figures/{chapter}.tsv"
        group:
            "summary"
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=growing(1000),
            runtime=growing(5),
        params:
            **stage("figures", lambda wildcards, names=catalog.figures_of(chapter): {"names": names}, whole_folder),
        shell:
            RUN
