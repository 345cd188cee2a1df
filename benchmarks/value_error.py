"""The error that `evaluate` states against the real one, on small noisy tasks whose true values are known."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import workloads  # noqa: F401  (puts the tests' folder on the path)
from logged import NOISY

import neural_td as ntd

# The estimate was developed on seeds below 200.
SEEDS = range(200, 212)

warnings.simplefilter("ignore")
rows = []
for name, draw in NOISY.items():
    for seed in SEEDS:
        table, gamma, true_values = draw(np.random.default_rng(seed))
        result = ntd.evaluate(table, gamma)
        real = np.sqrt(np.mean((result.values - true_values) ** 2))
        rows.append({"task": name, "seed": seed, "stated": result.numbers["value_error"], "real": real})
results = pd.DataFrame(rows)
results.to_csv(Path(__file__).parent / "results" / "value_error.csv", index=False, float_format="%.4g")
for name, own in [*results.groupby("task", sort=False), ("all", results)]:
    ratios = own["stated"] / own["real"]
    print(
        f"{name}: {ratios.between(1 / 2.5, 2.5).sum()} of {len(own)} within a factor of 2.5; stated ÷ real is "
        f"{ratios.median():.2f} at the median, from {ratios.min():.2f} to {ratios.max():.2f}"
    )
