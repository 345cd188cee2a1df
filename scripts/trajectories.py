"""Collect a policy's trajectories, unless the store has them."""

from functools import partial
from pathlib import Path
from typing import Any

from neural_td.digests import code_digest
from neural_td.files import PACKAGE, read_json
from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import entry_of, provide


def gather(task: str, policy: Path, collection: dict[str, Any], folder: Path) -> dict[str, Any]:
    # Imported here, since stored trajectories need no gymnasium.
    from neural_td.tasks.collection import collect
    from neural_td.tasks.environments import Environment
    from neural_td.tasks.preparation import stored_actor
    from neural_td.tasks.sizes import Collection

    plan, settings = Collection(**collection), read_json(policy)["settings"]
    actor = stored_actor(settings, entry_of(policy), plan.stochastic)
    return collect(task, Environment(**settings["environment"]), actor, plan, folder)


def main(task: str, policy: str, collection: dict[str, Any], store: str, link: str) -> None:
    record = read_json(Path(policy))
    code = code_digest(PACKAGE / "tasks/collection.py", within=PACKAGE / "tasks")
    code += code_digest(PACKAGE / "core/moves.py")
    settings = {"policy": {key: record[key] for key in ("settings", "files")}, "collection": collection, "code": code}
    provide(Path(store) / "trajectories", settings, partial(gather, task, Path(policy), collection), Path(link))


if __name__ == "__main__":
    run_stage(main)
