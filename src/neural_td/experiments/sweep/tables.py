"""The arms compared at each point of the sweep, and their errors as a LaTeX table."""

from collections import defaultdict
from typing import Any

from neural_td.analysis import latex
from neural_td.analysis.comparison import comparison_tables
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.results import task_name
from neural_td.analysis.runs import Finished
from neural_td.analysis.statistics import mean_interval
from neural_td.analysis.wording import label, number
from neural_td.config import StudyConfig
from neural_td.experiments.sweep import written


def _entry(cell: Finished, metric: str) -> str:
    if cell.diverged:
        return f"{cell.diverged} of {cell.counts['seeds']} diverged"
    mean, _, high = mean_interval(cell.by_unit(cell.final(metric)))
    return f"{number(mean)} ± {number(high - mean, 2)}" if high == high else number(mean)


def _latex(cells: list[Finished], study: StudyConfig) -> str:
    metric = "value_error" if all(each.has("value_error") for each in cells) else "bellman_error"
    sizes, rows = [key for key in ("depth", "width") if key not in study.sweep], defaultdict[Any, list[str]](list)
    for each in cells:
        place = task_name(study, each.cell.source.task), *(each.labels[key] for key in sizes)
        rows[*place, *(written(value) for _, value in each.cell.swept)].append(_entry(each, metric))
    headings = ["Task", *sizes, *study.sweep, *study.all_arms]
    caption = f"Final {label(metric)}: the mean, and half the width of its 95% interval."
    return latex.table("l" + "r" * (len(headings) - 1), headings, [[*key, *rows[key]] for key in rows], caption)


def tables(evidence: Evidence) -> Tables:
    cells, study = evidence.of("sweep"), evidence.study
    return comparison_tables(cells, study.baseline) | {"sweep.tex": _latex(cells, study)}
