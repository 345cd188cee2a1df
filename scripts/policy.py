"""Train a task's policy, unless the store has it."""

from functools import partial
from pathlib import Path
from typing import Any

from neural_td.files import source_digest
from neural_td.stage import run_stage
from neural_td.store import provide


def train(task: str, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    # Imported here, since torch takes seconds and a stored policy needs none of it.
    from neural_td.tasks.environments import Environment
    from neural_td.tasks.training import Recipe, train_policy

    return train_policy(task, Environment(**settings["environment"]), Recipe(**settings["recipe"]), folder)


def main(task: str, settings: dict[str, Any], store: str, link: str) -> None:
    code = source_digest(*(f"tasks/{name}.py" for name in ("environments", "rollouts", "policies", "training")))
    provide(Path(store) / "policies", settings | {"code": code}, partial(train, task, settings), Path(link))


run_stage(main)
