"""Sample a problem's trajectories, unless the store has them."""

from functools import partial
from pathlib import Path
from typing import Any

from neural_td.digests import code_digest
from neural_td.files import read_json
from neural_td.pipeline.stage import run_stage
from neural_td.pipeline.store import provide
from neural_td.problems import linear_quadratic  # noqa: F401 (it is used by name, which a digest cannot follow)
from neural_td.problems.collection import collect
from neural_td.tasks.sizes import Collection


def main(task: str, policy: str, collection: dict[str, Any], store: str, link: str) -> None:
    own = read_json(Path(policy))["settings"]["own"]
    settings = {"problem": own, "collection": collection, "code": code_digest(Path(__file__))}
    make = partial(collect, own["problem"], own["settings"], Collection(**collection))
    provide(Path(store) / "trajectories", settings, make, Path(link))


if __name__ == "__main__":
    run_stage(main)
