"""Draw one chapter's figures."""

from pathlib import Path

from neural_td.analysis.drawing import draw_all
from neural_td.analysis.results import Results
from neural_td.experiments import parts
from neural_td.pipeline.stage import run_stage


def main(chapter: str, folder: str) -> None:
    results = Results(Path(folder))
    draw_all(parts.drawings(results.experiments(chapter)), results, Path(folder) / "figures")


if __name__ == "__main__":
    run_stage(main)
