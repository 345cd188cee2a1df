"""Declare figures with their captions, and write them as files that have the same bytes on every run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from neural_td.errors import StudyError
from neural_td.files import writing
from neural_td.report.figures.fitting import lay_out
from neural_td.report.figures.theme import theme
from neural_td.report.results import Results
from neural_td.study.config.model import AUTOMATIC_TITLE

# Sentences that many captions share.
BANDS = "Lines are means, and bands are their 95% intervals."
BARS = "Points are means, and bars are their 95% intervals."
CONSTANT_CAPTION = "The thick grey line is the best constant prediction: one number for all states."
DIVERGED = "There is no point where a run diverged, and a panel counts such runs."
GEOMETRIC = "Points are geometric means over seeds, with 95% intervals."
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_DPI = 170
Plot = Callable[[Results, pd.DataFrame], Figure]


@dataclass(frozen=True)
class Drawing:
    """A figure of the report.

    Attributes:
        draw: The function that draws it.
        title: The start of its caption.
        table: The file name of the table that it shows.
        reading: The rest of its caption, which says how to read it, whatever the data.
        rows: The rows that it takes from that table, as keywords of `Results.table`.
        other_tables: The rows that it takes from other tables, by their file names.
    """

    draw: Callable[[Results], Figure]
    title: str
    table: str
    reading: str
    rows: dict[str, Any] = field(default_factory=dict)
    other_tables: dict[str, dict[str, Any]] = field(default_factory=dict)

    def numbers(self, results: Results) -> dict[str, pd.DataFrame]:
        """Return the rows that the figure is drawn from, by table. A study of an earlier release may lack a table."""
        sources = {self.table: self.rows} | self.other_tables
        return {name: results.table(name, **rows) for name, rows in sources.items() if results.has_table(name)}


class Drawings(dict[str, Drawing]):
    """An experiment's figures, by name."""

    def add(
        self, table: str, title: str, reading: str, other_tables: Mapping[str, Any] = {}, **rows: Any
    ) -> Callable[[Plot], Plot]:
        """Return a decorator that adds a figure under its function's name.

        The function is called with the results and the `rows` of `table`. The report offers those rows for download.
        """

        def decorator(plot: Plot) -> Plot:
            draw = partial(_from_table, plot, table, rows)  # unlike a closure, it can be sent to another process
            self[plot.__name__] = Drawing(draw, title, table, reading, rows, dict(other_tables))
            return plot

        return decorator


def _from_table(plot: Plot, table: str, rows: dict[str, Any], results: Results) -> Figure:
    figure = plot(results, results.table(table, **rows))
    title = results.study.figures.title
    if title and title != AUTOMATIC_TITLE:
        figure.suptitle(title, fontsize="large")
    return figure


def _save(figure: Figure, suffix: str, path: Path) -> None:
    """Write a figure as "png", "pdf" or "svg", with no date in the file."""
    if suffix == "png":
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        # A palette makes the file, and so the report, a third of the size.
        image.quantize(dither=Image.Dither.NONE).save(path)
    else:
        figure.savefig(path, dpi=_DPI, metadata=_UNDATED[suffix])


def draw_all(drawings: dict[str, Drawing], results: Results, folder: Path) -> None:
    """Draw each figure in the theme, and write it to `folder` in each of the study's formats."""
    style = results.study.figures
    if style.font not in font_manager.get_font_names():
        raise StudyError(f"figures.font: {style.font!r} is not installed. Use 'DejaVu Sans' or 'DejaVu Serif'.")
    with rc_context(theme(style.font_size, style.font)):
        for name, drawing in drawings.items():
            figure = drawing.draw(results)
            figure.set_dpi(_DPI)
            lay_out(figure)
            for suffix in style.written:
                with writing(folder / f"{name}.{suffix}") as temporary:
                    _save(figure, suffix, temporary)
