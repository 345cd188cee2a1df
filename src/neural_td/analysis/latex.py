"""LaTeX tables. They need the packages booktabs, longtable and amsmath."""

from collections.abc import Iterable, Sequence

import pandas as pd
from pylatexenc.latexencode import UnicodeToLatexEncoder

from neural_td.analysis.results import ERRORS, Results
from neural_td.analysis.wording import interval, number, percent
from neural_td.core.metrics import METRICS

_escape = UnicodeToLatexEncoder(unknown_char_policy="unihex", unknown_char_warning=False).unicode_to_latex


def table(columns: str, headings: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    """Format rows as a LaTeX longtable, with their text escaped. `columns` is its column specification."""
    head, *body = (
        " & ".join(_escape(str(cell)).replace(r"\mathscr", r"\mathcal") for cell in row) + r" \\"
        for row in [headings, *rows]
    )
    opening = [r"% \usepackage{amsmath,booktabs,longtable}", rf"\begin{{longtable}}{{{columns}}}"]
    opening += [rf"\caption{{{_escape(caption)}}} \\"] if caption else []
    return "\n".join(
        [*opening, r"\toprule", head, r"\midrule", r"\endhead", *body, r"\bottomrule", r"\end{longtable}", ""]
    )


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
            *[f"{row.arm} ÷ {row.baseline}"] * (not only_the_papers),
            *(number(row.ratio), interval(row), percent(row.offset_share), row.outcome),
        ]
        for row in cells.itertuples()
    ]
    headings = ["Task", "Depth", "Width", "Error", "Arms", "Ratio", "95% interval", "Offset", "The first is"]
    if only_the_papers:
        return table("lrrlrlrl", [*headings[:4], *headings[5:-1], "Constant is"], rows, results.truth(experiment))
    return table("lrrllrlrl", headings, rows, results.truth(experiment))


def claims_latex(claims: pd.DataFrame, truth: str = "") -> str:
    """Format each claim's estimate, interval and verdict as a LaTeX table, with the caption `truth`."""
    rows = ((row.claim, row.source, number(row.estimate), interval(row), row.verdict) for row in claims.itertuples())
    columns = r"p{0.26\linewidth}p{0.12\linewidth}rll"
    return table(columns, ["Claim", "Source", "Estimate", "95% interval", "Verdict"], rows, truth)
