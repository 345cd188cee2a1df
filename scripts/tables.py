"""Make the tables of some chapters."""

from pathlib import Path
from typing import Any

from neural_td.analysis.runs import curves_table
from neural_td.analysis.storage import write_table
from neural_td.analysis.summaries import final_summary, policies_table
from neural_td.analysis.truth import with_truth
from neural_td.config import parse_config
from neural_td.experiments import catalog
from neural_td.experiments.tabulation import evidence_of, tables_of
from neural_td.files import write_text
from neural_td.pipeline.integrity import check_not_stale
from neural_td.pipeline.stage import run_stage


def main(config: dict[str, Any], chapters: list[str], folder: str, check_jobs: bool) -> None:
    """The tables that gather every chapter's cells are made along with those of the first.

    With `check_jobs`, fail if the jobs behind them did not all see the same code and the same files of the user's.
    """
    study, out = parse_config(config), Path(folder)
    is_first = study.chapters[0] in chapters
    plan = catalog.plan_of(study, stored_features={})
    if check_jobs:
        check_not_stale(out, catalog.job_outputs(plan) if is_first else catalog.theory_outputs(plan))
    evidence = evidence_of(study, out, study.chapters if is_first else chapters)
    tables = tables_of(catalog.names_of(study, *chapters), evidence)
    if is_first:
        finished, runs = evidence.finished, evidence.runs
        tables["runs.parquet"] = runs
        tables["curves.parquet"] = curves_table(finished, runs)
        tables["final_summary.parquet"] = with_truth(final_summary(finished[: len(plan.cells)]), runs)
        tables["policies.csv"] = policies_table(plan, out)
    for file, table in tables.items():
        if isinstance(table, str):
            write_text(out / "tables" / file, table)
        else:
            write_table(out / "tables" / file, table)


if __name__ == "__main__":
    run_stage(main)
