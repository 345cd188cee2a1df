"""Run the experiments on finite chains for one seed, unless the store has them."""

from functools import partial
from pathlib import Path
from typing import Any

from neural_td.digests import code_digest
from neural_td.engines import choose_engine
from neural_td.experiments import parts
from neural_td.files import write_json
from neural_td.pipeline.artifacts import Design
from neural_td.pipeline.progress import Progress
from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import provide
from neural_td.theory.setup import Sizes


def run(sizes: Sizes, designs: dict[str, Any], seed: int, folder: Path) -> dict[str, Any]:
    progress = Progress(f"theory, seed {seed}", len(designs), "experiments")
    for done, (name, module) in enumerate(parts.modules(designs, "runs").items(), 1):
        write_json(folder / f"{name}.json", list(module.rows(sizes, Design(**designs[name]), seed)))
        progress.update(done)
    return {}


def main(sizes: dict[str, Any], designs: dict[str, Any], seed: int, store: str, link: str) -> dict[str, Any]:
    code = code_digest(Path(__file__), *parts.files(designs, "runs.py").values())
    settings = {"sizes": sizes, "designs": designs, "seed": seed, "code": code}
    provide(Path(store) / "theory", settings, partial(run, Sizes(**sizes), designs, seed), Path(link))
    engine, device = choose_engine(sizes["engine"], "cpu")
    return {"engine": engine, "device": device}


if __name__ == "__main__":
    run_stage(main)
