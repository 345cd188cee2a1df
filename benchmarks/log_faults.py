"""How clean logs of random tasks are read, and logs with each of the loggers' faults."""

import argparse
from pathlib import Path

import pandas as pd
import workloads  # noqa: F401  (puts the tests' folder on the path)
from faults import FAULTS, FORMS, TASKS, faulty, outcome, settled_by
from random_logs import KINDS, clean_forms, clean_runs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=3000, help="the first seed; those below 3000 served for development")
first = parser.parse_args().seed
folder = Path(__file__).parent / "results"


def columns_given(form: tuple[bool, tuple[str, ...]]) -> str:
    following, ids = form
    return " ".join(["next_obs", *ids] if following else ids) or "nothing"


rows = []
for kind in KINDS:
    for seed in range(first, first + 40):
        for layout, table, form in clean_forms(clean_runs(kind, seed)):
            rows.append((kind, layout, columns_given(form), outcome(table, form)))
clean = pd.DataFrame(rows, columns=["kind", "layout", "given", "outcome"])
counts = pd.crosstab([clean["kind"], clean["layout"], clean["given"]], clean["outcome"])
counts.to_csv(folder / "clean_logs.csv")
print("Clean logs", counts.groupby("kind").sum(), counts.sum().to_string(), sep="\n\n")

rows = []
for task in TASKS:
    for fault in FAULTS:
        for table in (faulty(task, fault, seed) for seed in (first, first + 1)):
            for form in FORMS:
                if (result := outcome(table, form)) == "refused" and settled_by(table, form) is not None:
                    result = "refused, settled"
                rows.append((task, fault, columns_given(form), result))
results = pd.DataFrame(rows, columns=["task", "fault", "given", "outcome"])
counts = pd.crosstab([results["task"], results["fault"], results["given"]], results["outcome"])
counts.to_csv(folder / "log_faults.csv")
misread = results[results["outcome"].isin(["another task", "wrong"])].value_counts().sort_index()
print("\nFaulty logs", counts.groupby("given").sum(), counts.sum().to_string(), misread.to_string(), sep="\n\n")
