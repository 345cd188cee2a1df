"""Write the study's resolved config, and remove the tables and figures that only an earlier config made."""

from pathlib import Path
from typing import Any

from neural_td.files import write_json
from neural_td.pipeline.artifacts import FORMAT_VERSION
from neural_td.pipeline.integrity import remove_leftovers
from neural_td.pipeline.stage import run_stage


def main(config: dict[str, Any], experiments: dict[str, Any], expected: list[str], folder: str) -> None:
    remove_leftovers(Path(folder), expected)
    stored = {"format_version": FORMAT_VERSION, "config": config, "experiments": experiments}
    write_json(Path(folder, "config.json"), stored)


if __name__ == "__main__":
    run_stage(main)
