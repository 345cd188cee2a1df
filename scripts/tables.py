"""Gather the TD jobs into tables."""

from pathlib import Path
from typing import Any

from neural_td.config import parse_study
from neural_td.stage import run_stage
from neural_td.study.plan import Plan
from neural_td.tables.comparison import comparison_table, pairs, pooled_table
from neural_td.tables.runs import curves_table, gather, runs_table
from neural_td.tables.storage import write_table
from neural_td.tables.summaries import curve_summary, final_summary, policies_table


def main(config: dict[str, Any], folder: str) -> None:
    plan, out = Plan(parse_study(config)), Path(folder)
    finished = gather(plan, out)
    runs, compared = runs_table(finished), pairs(finished)
    tables = {
        "runs.parquet": runs,
        "curves.parquet": curves_table(finished, runs),
        "curve_summary.parquet": curve_summary([each for each in finished if each.cell.experiment == "main"]),
        "final_summary.parquet": final_summary(finished),
        "policies.csv": policies_table(plan, out),
        "comparison.csv": comparison_table(compared),
        "pooled_comparison.csv": pooled_table(compared),
    }
    for name, table in tables.items():
        write_table(out / "tables" / name, table)


run_stage(main)
