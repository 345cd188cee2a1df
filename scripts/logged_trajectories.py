"""Split a log into a task's trajectories, unless the store has them."""

from functools import partial
from pathlib import Path
from typing import Any

from neural_td.digests import code_digest
from neural_td.files import read_json
from neural_td.logs.said import what_is_said
from neural_td.logs.splitting import split_log
from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import provide
from neural_td.tasks.sizes import Collection


def main(task: str, policy: str, collection: dict[str, Any], store: str, link: str) -> None:
    own = read_json(Path(policy))["settings"]["own"]
    said = what_is_said(own.get("columns", {}), own.get("obs", []))
    settings = {"log": own["digests"]["log"], "columns": said, "collection": collection}
    settings["code"] = code_digest(Path(__file__))
    make = partial(split_log, Path(own["log"]), said, Collection(**collection))
    provide(Path(store) / "trajectories", settings, make, Path(link))


if __name__ == "__main__":
    run_stage(main)
