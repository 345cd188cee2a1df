"""Store the settings of a task that needs no policy, in the place of one."""

from pathlib import Path
from typing import Any

from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import provide


def main(settings: dict[str, Any], store: str, link: str, **unused: Any) -> None:
    facts = {"algorithm": settings["kind"]} | dict.fromkeys(["timesteps", "mean_return", "return_sd", "episodes"])
    provide(Path(store) / "policies", settings, lambda folder: facts, Path(link))


if __name__ == "__main__":
    run_stage(main)
