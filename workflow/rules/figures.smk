rule figures:
    """Every figure."""
    input:
        figure_files(catalog.FIGURES),


rule main_figures:
    """Draw the paper's figures."""
    input:
        config=CONFIG,
        tables=tables(["curve_summary.parquet", "final_summary.parquet"]),
    output:
        figure_files(catalog.figures_of("main")),
    log:
        f"{OUT}/logs/figures/main.log",
    benchmark:
        f"{OUT}/benchmarks/figures/main.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        **stage("figures", lambda wildcards: {"chapter": "main"}, whole_folder),
    shell:
        RUN
