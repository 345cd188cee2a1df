rule report:
    """Run the report's notebook with papermill, and export it as one HTML file."""
    input:
        config=CONFIG,
        tables=rules.tables.output,
        figures=rules.figures.input,
    output:
        html=f"{OUT}/report.html",
        notebook=f"{OUT}/report.ipynb",
        provenance=f"{OUT}/provenance.json",
    log:
        f"{OUT}/logs/report.log",
    benchmark:
        f"{OUT}/benchmarks/report.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        **stage(
            "report",
            lambda wildcards: {},
            lambda wildcards, input, output: {"source": str(ROOT / "report"), "folder": OUT},
            *ROOT.glob("report/*.*"),
            *PACKAGE.glob("report/templates/*"),
        ),
    shell:
        RUN
