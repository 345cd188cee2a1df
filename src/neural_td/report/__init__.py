"""The report's sections as HTML. Every number and verdict in them is read from the study's tables."""

import base64
from pathlib import Path
from typing import Any

import jinja2
from IPython.display import HTML

from neural_td.catalog import FIGURES
from neural_td.report import findings, wording
from neural_td.results import METRIC_NAMES, Results, where


class Report:
    def __init__(self, folder: str | Path) -> None:
        self.results = Results(Path(folder))
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters.update(wording.FILTERS)
        self._templates.globals.update(
            results=self.results,
            study=self.results.study,
            table=self.results.table,
            where=where,
            image=self._image,
            findings=findings,
            FIGURES=FIGURES,
            METRIC_NAMES=METRIC_NAMES,
        )

    def _image(self, name: str) -> str:
        content = (self.results.folder / "figures" / f"{name}.png").read_bytes()
        return f"data:image/png;base64,{base64.b64encode(content).decode()}"

    def section(self, name: str, **extra: Any) -> HTML:
        """The section that `templates/<name>.html` describes."""
        return HTML(self._templates.get_template(f"{name}.html").render(**extra))
