"""Measure how much a network's score depends on which test states were drawn.

    python benchmarks/held_out.py results/paper acrobot

Two networks are trained once, on the first policy of a study that has run, and scored on many independent test sets.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import neural_td as ntd
from neural_td.core.scaling import InputScaler, ValueScaler
from neural_td.data.tasks.collection import collect
from neural_td.data.tasks.environments import Environment
from neural_td.data.tasks.episodes import Episodes
from neural_td.data.tasks.preparation import stored_actor
from neural_td.data.tasks.sizes import Collection
from neural_td.data.tasks.truth import Truth, load_truth
from neural_td.files import read_json, write_json
from neural_td.storage.store import RECORD, entry_of

GAMMA, ROWS, STEPS, TEST_ROWS, SETS, WIDTHS = 0.99, 4000, 30_000, 1024, 16, (128, 16)


def collected(link: Path, seed: int, budget: int) -> tuple[Episodes, Truth]:
    settings = read_json(link)["settings"]
    environment, actor = Environment(**settings["environment"]), stored_actor(settings, entry_of(link), False)
    with tempfile.TemporaryDirectory() as name:
        folder, plan = Path(name), Collection(ROWS, TEST_ROWS, 1000, False, seed, 50, budget)
        write_json(folder / RECORD, {"settings": {}, "facts": collect(link.stem, environment, actor, plan, folder)})
        return Episodes.load(folder / "training.npz"), load_truth(folder, "held_out", GAMMA, TEST_ROWS)[0]


def main(study: str, task: str) -> None:
    link = Path(study, "policies", f"{task}.json")
    path = collected(link, 0, 0)[0]
    level, spread = path.level_and_spread(GAMMA, ROWS)
    inputs, scaler = InputScaler.fit(path.states), ValueScaler(GAMMA, 1 / spread, level)
    rows = path.transitions(np.random.default_rng(0).integers(ROWS, size=STEPS))
    rewards = scaler.rewards(rows.rewards, rows.terminated)
    data = ntd.Transitions(inputs(rows.states), rewards, inputs(rows.next_states), rows.terminated)
    starts = [ntd.Network.initialize(data.states.shape[1], width, 3) for width in WIDTHS]
    networks = [ntd.train(each, data, GAMMA, np.linspace(2, 0, STEPS)).network for each in starts]

    def shares(truth: Truth) -> list[float]:
        """Each network's value error, as a share of the constant prediction's."""
        errors = [scaler.raw(each.value(inputs(truth.rows.states))) - truth.values for each in networks]
        constant_variance = np.cov(truth.values, aweights=truth.weights, ddof=0)
        return [float(np.sqrt(np.average(each**2, weights=truth.weights) / constant_variance)) for each in errors]

    for label, budget in {"50 episodes": 0, "the default": 150}.items():
        first, second = np.array([shares(collected(link, seed, budget)[1]) for seed in range(1, SETS + 1)]).T
        found = {"score": first, "ratio": first / second}
        summary = {key: [x.min(), x.max(), np.log(x).std(ddof=1)] for key, x in found.items()}
        print(json.dumps({"test sets": label, "columns": "least, most, SD of the logarithm"} | summary), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
