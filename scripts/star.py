"""Run the race's check on Baird's star."""

from pathlib import Path
from typing import Any

from neural_td.experiments.race.star import rows
from neural_td.files import write_json
from neural_td.pipeline.artifacts import FORMAT_VERSION, Design
from neural_td.pipeline.stage import run_stage


def main(design: dict[str, Any], out: str) -> None:
    write_json(Path(out), {"format_version": FORMAT_VERSION, "rows": list(rows(Design(**design)))})


if __name__ == "__main__":
    run_stage(main)
