"""What an experiment declares about itself. `experiments/__init__.py` describes the rest of its folder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from neural_td.config import StudyConfig
from neural_td.study.cells import Cell, Search

# The chapter of an experiment that goes with the race if there is one, and else with the study's first chapter.
LEADING = "leading"


@dataclass(frozen=True)
class Experiment:
    chapter: str
    cells: Callable[[StudyConfig], Iterable[Cell]] = lambda study: ()  # its TD runs on the tasks
    searches: Callable[[StudyConfig], Iterable[Search]] = lambda study: ()  # those that depend on each other
    tables: tuple[str, ...] = ()  # the files under tables/ that it writes, or adds rows to
    figures: tuple[str, ...] = ()
    reported_variant: str | None = None  # on which its arms are compared, if not on all
    is_on: Callable[[StudyConfig], bool] = lambda study: True  # once its chapter is
    # Its fixed choices, as JSON. A study records them, and every other part reads them from there as `design`.
    design: dict[str, Any] = field(default_factory=dict)

    def chapter_in(self, study: StudyConfig) -> str:
        return self.chapter if self.chapter != LEADING else "race" if study.race.enabled else study.chapters[0]
