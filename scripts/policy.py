"""Train or adopt a task's policy, unless the store has it."""

from pathlib import Path
from typing import Any

from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import provide
from neural_td.tasks.identity import policy_code, released_entries


def main(task: str, settings: dict[str, Any], versions: dict[str, str], store: str, link: str) -> None:
    def prepare(folder: Path) -> dict[str, Any]:
        from neural_td.tasks.preparation import prepare_policy  # a stored policy needs no gymnasium

        facts = prepare_policy(task, settings, folder)
        how = " when it acts greedily" if settings["kind"] in ("trained", "checkpoint") else ""
        print(f"policy {task}: returns {facts['mean_return']:.4g}{how}", flush=True)
        return facts

    shelf, key = Path(store) / "policies", settings | {"code": policy_code(), "versions": versions}
    provide(shelf, key, prepare, Path(link), list(released_entries(shelf, settings, versions)))


if __name__ == "__main__":
    run_stage(main)
