"""The report's sections as HTML. Every number and verdict in them is read from what the study recorded."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from neural_td.analysis import wording
from neural_td.analysis.divergence import FAILURE_FACTOR
from neural_td.analysis.results import (
    ALL_TASKS,
    ERRORS,
    POOL_NAMES,
    Results,
    arm_name,
    flat_tasks,
    leading_error,
    where,
)
from neural_td.experiments import parts
from neural_td.experiments.race import QUESTIONS
from neural_td.experiments.scales.quantities import counted_tasks, exponent
from neural_td.report import answer, arm_summary, findings
from neural_td.report.downloads import csv_link, file_link
from neural_td.report.pages import templates

_CHAPTERS = ("main", "sweep", "race", "long_runs", "robustness", "theory")
_KINDS = {"png": "image/png", "pdf": "application/pdf"}


class Html(str):
    """HTML that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<a section of the report>"


class Report:
    """The report of the study in a folder, which renders each section from its template."""

    def __init__(self, folder: str | Path) -> None:
        self.results = results = Results(Path(folder))
        self._drawings = parts.drawings(results.designs)
        self._templates = templates()
        self._templates.filters.update(named=results.name, arm_name=arm_name, places=self._places, csv=csv_link)
        self._templates.globals.update(
            results=results,
            study=results.study,
            table=results.table,
            where=where,
            answer=answer,
            arm_summary=arm_summary,
            findings=findings,
            leading_error=leading_error,
            flat_tasks=flat_tasks,
            exponent=exponent,
            counted_tasks=counted_tasks,
            claims=self._numbered_claims(),
            figure_file=self._figure_file,
            table_file=lambda name: file_link((results.folder / "tables" / name).read_bytes(), "text/plain"),
            figure_numbers=lambda name: self._drawings[name].numbers(results),
            claim_numbers=self._claim_numbers,
            FIGURES=self._drawings,
            ALL_TASKS=ALL_TASKS,
            POOLS=list(POOL_NAMES),
            QUESTIONS=QUESTIONS,
            ERRORS=ERRORS,
            FAILURE_FACTOR=FAILURE_FACTOR,
        )

    def _numbered_claims(self) -> pd.DataFrame:
        """The table of claims, each with a label: P1, P2, … for the paper's, and O1, O2, … for ours."""
        claims = self.results.table("claims.csv")
        letters = (claims["source"] == "ours").map({True: "O", False: "P"})
        return claims.assign(
            whose=letters, label=letters.astype(str) + (claims.groupby(letters).cumcount() + 1).astype(str)
        )

    def _places(self, cells: pd.DataFrame) -> str:
        """Write rows of a table as `task at depth 3, widths 64 and 128; …`."""
        return "; ".join(
            f"{self.results.name(task)} at depth {depth}, width{'s' if len(rows) > 1 else ''} "
            + wording.listed(map(wording.width, rows["width"]))
            for (task, depth), rows in cells.groupby(["task", "depth"], sort=False)
        )

    def _figure_file(self, name: str, kind: str) -> str | None:
        """A link that embeds a figure's file, or None for a format that the study does not write."""
        path = self.results.folder / "figures" / f"{name}.{kind}"
        return file_link(path.read_bytes(), _KINDS[kind]) if kind in self.results.study.figures.written else None

    def _claim_numbers(self, claim: Any) -> list[tuple[str, pd.DataFrame]]:
        """The rows from which a claim was judged."""
        return [(name, self.results.table(name, **wanted)) for name, wanted in json.loads(claim.rows)]

    @property
    def _main_evidence(self) -> str:
        """The chapter that the answer rests on, and that stands open. For the long runs, their figure stands for it."""
        if answer.leads_with_decay(self.results):
            return "" if "long" in self.results.designs else "main"
        return next(name for name in ("race", "sweep", "main") if name in self.results.study.chapters)

    def section(self, name: str) -> Html:
        """Render `templates/<name>.html`. A chapter holds its experiments' sections."""
        no_claims = name == "claims" and self.results.table("claims.csv").empty
        if no_claims or (name in _CHAPTERS and name not in self.results.study.chapters):
            return Html("")
        sections = [
            self._templates.get_template(f"{experiment}/section.html").render(design=self.results.designs[experiment])
            for experiment in parts.files(self.results.experiments(name), "section.html")
        ]
        template = self._templates.get_template(f"{name}.html")
        return Html(template.render(sections="\n".join(sections), opened=name == self._main_evidence))
