"""LaTeX tables. They need the packages booktabs and amsmath."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from pylatexenc.latexencode import UnicodeToLatexEncoder

from neural_td.analysis.results import ERRORS, Results, arm_name
from neural_td.analysis.wording import interval, number, percent
from neural_td.core.metrics import METRICS

_escape = UnicodeToLatexEncoder(unknown_char_policy="unihex", unknown_char_warning=False).unicode_to_latex
# About how many letters fit across a page of two columns, and how many lines under a caption.
_LETTERS, _LINES = 120, 45
# For each column: "l" or "r", or the share of the table's width at which its text wraps.
Columns = Sequence[str | float]


class Bold(str):
    """A cell's text that is set in bold."""


def _cell(content: object, column: str | float) -> str:
    text = _escape(str(content)).replace(r"\mathscr", r"\mathcal")
    text = rf"\textbf{{{text}}}" if isinstance(content, Bold) else text
    return text if isinstance(column, str) else rf"\raggedright\hspace{{0pt}}{text}"  # which lets a first word break


def _pages(columns: Columns, rows: Iterable[Sequence[object]]) -> list[list[Sequence[object]]]:
    """Split the rows into parts that each fit on a page."""
    pages: list[list[Sequence[object]]] = []
    used = _LINES
    for row in rows:
        wrapped = ((cell, share) for cell, share in zip(row, columns, strict=True) if not isinstance(share, str))
        lines = max([1, *(len(textwrap.wrap(str(cell), math.ceil(share * _LETTERS))) for cell, share in wrapped)])
        if (used := used + lines) > _LINES:
            pages, used = [*pages, []], lines
        pages[-1].append(row)
    return pages


def table(
    label: str, columns: Columns, headings: Sequence[str], rows: Iterable[Sequence[object]], caption: str = ""
) -> str:
    """Format rows as a table with the label `tab:<label>`, and with their text escaped.

    It floats across the page, in an article of one column or two. A long one goes on in further floats, and an
    empty one sets nothing.
    """
    kinds = "".join(each if isinstance(each, str) else rf"p{{{each:.3g}\linewidth}}" for each in columns)
    lines = [r"% \usepackage{amsmath,booktabs}"]
    for page, own in enumerate(_pages(columns, rows)):
        head, *body = (" & ".join(map(_cell, row, columns)) + r" \tabularnewline" for row in [headings, *own])
        title = rf"\caption{{{_escape(caption)}}}\label{{tab:{label}}}"
        lines += [r"\begin{table*}[tp]", r"\centering"]
        lines += [rf"Table~\ref{{tab:{label}}}, continued.\par" if page else title, r"\smallskip\footnotesize"]
        lines += [r"\setlength{\tabcolsep}{3pt}", rf"\begin{{tabular}}{{@{{}}{kinds}@{{}}}}", r"\toprule", head]
        lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
    return "\n".join([*lines, ""])


def _outcome(row: Any) -> str:
    """A comparison's outcome, with each arm's number of diverged runs if there were any."""
    if row.arm_diverged or row.baseline_diverged:
        return f"{row.outcome} ({row.arm_diverged}:{row.baseline_diverged})"
    return row.outcome


def comparison_latex(results: Results) -> str:
    """Format the error ratios on the paper's grid of tasks, depths and widths as a LaTeX table.

    It holds constant ÷ decaying, and each of the user's arms against the baseline. For true value errors it also gives
    the share of the gap that is due to a constant offset.
    """
    study, experiment = results.study, results.study.chapters[0]
    cells = results.table("comparison.csv", experiment=experiment, control=False, metric=ERRORS)
    only_the_papers = study.asks_about_decay and not study.own_arms and study.baseline == "constant"
    if only_the_papers:
        cells = cells[cells["baseline"] == "decaying"]
    rows = [
        [
            *(f"{results.name(row.task)} {row.variant}".strip(), row.depth, row.width, METRICS[row.metric].label),
            *[f"{arm_name(row.arm)} ÷ {arm_name(row.baseline)}"] * (not only_the_papers),
            *(number(row.ratio), interval(row), percent(row.offset_share), _outcome(row)),
        ]
        for row in cells.itertuples()
    ]
    headings = ["Task", "Depth", "Width", "Error", "Arms", "Ratio", "95% interval", "Offset", "The first is"]
    columns: Columns = [0.13, "r", "r", 0.13, *[0.18] * (not only_the_papers), "r", 0.13, "r", "l"]
    headings = [*headings[:4], *headings[5:-1], "Constant is"] if only_the_papers else headings
    caption = "Ratios of final errors."
    if cells[["arm_diverged", "baseline_diverged"]].any(axis=None):
        caption += " Brackets hold the two arms' numbers of diverged runs."
    return table("comparison", columns, headings, rows, f"{caption} {results.truth(experiment)}")


def claims_latex(claims: pd.DataFrame, truth: str = "") -> str:
    """Format each claim's estimate, interval and verdict as a LaTeX table, with the caption `truth`."""
    rows = (
        (row.claim, row.source, number(row.estimate), interval(row), row.verdict + ("*" if row.did_not_repeat else ""))
        for row in claims.itertuples()
    )
    headings, caption = ["Claim", "Source", "Estimate", "95% interval", "Verdict"], "The claims and their verdicts."
    if claims["did_not_repeat"].any():
        caption += " A star marks a verdict that changes when some of the policies or seeds are left out."
    return table("claims", [0.34, 0.14, "r", 0.16, "l"], headings, rows, f"{caption} {truth}")
