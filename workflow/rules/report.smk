rule report:
    """Run the report's notebook with papermill, and export it as one HTML file."""
    input:
        checked(*REPORT.values()),
        config=CONFIG,
        tables=tables([*catalog.tables_of(STUDY, *STUDY.chapters), *catalog.CLAIM_TABLES]),
        figures=rules.figures.input,
    output:
        html=report(REPORT["report.html"], caption="../report/report.rst", category="report"),
        notebook=REPORT["report.ipynb"],
        answer=REPORT["answer.txt"],
        provenance=REPORT["provenance.json"],
    log:
        f"{OUT}/logs/report.log",
    benchmark:
        f"{OUT}/benchmarks/report.tsv"
    group:
        "summary"
    threads: 1
    resources:
        mem_mb=requested("report", "megabytes"),
        runtime=requested("report", "minutes"),
    params:
        **stage(
            "report",
            lambda wildcards: {},
            whole_folder,
            *HOME.glob("report/*.*"),
            *PACKAGE.glob("report/templates/*"),
            *parts_of(EXPERIMENTS, "section.html", "figures.py"),
        ),
    shell:
        RUN
