"""Draw one chapter's figures."""

from pathlib import Path

from neural_td.figures import main as main_figures
from neural_td.figures.theme import draw_all
from neural_td.results import Results
from neural_td.stage import run_stage

CHAPTERS = {"main": main_figures.DRAWINGS}


def main(chapter: str, folder: str) -> None:
    draw_all(CHAPTERS[chapter], Results(Path(folder)), Path(folder) / "figures")


run_stage(main)
