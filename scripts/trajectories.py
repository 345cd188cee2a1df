"""Collect a policy's trajectories, unless the store has them."""

from functools import partial
from pathlib import Path
from typing import Any

from neural_td.files import read_json, source_digest
from neural_td.stage import run_stage
from neural_td.store import entry_of, provide


def gather(task: str, policy: Path, collection: dict[str, Any], folder: Path) -> dict[str, Any]:
    # Imported here, since torch takes seconds and stored trajectories need none of it.
    import torch

    from neural_td.tasks.collection import Collection, collect
    from neural_td.tasks.environments import Environment
    from neural_td.tasks.policies import Policy

    torch.set_num_threads(1)
    plan, environment = Collection(**collection), Environment(**read_json(policy)["settings"]["environment"])
    return collect(task, environment, Policy.load(entry_of(policy)).actor(plan.stochastic), plan, folder)


def main(task: str, policy: str, collection: dict[str, Any], store: str, link: str) -> None:
    settings = {
        "policy": entry_of(Path(policy)).name,
        "collection": collection,
        "code": source_digest("tasks/collection.py"),
    }
    provide(Path(store) / "trajectories", settings, partial(gather, task, Path(policy), collection), Path(link))


run_stage(main)
