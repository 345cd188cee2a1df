"""The table of what other runs of the published study found."""

import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.statistics import Interval


def tables(evidence: Evidence) -> Tables:
    rows = [
        {"repeat": name, "id": claim, "moved": claim in record["moved"]}
        | dict(zip(Interval._fields, record["estimates"].get(claim, ()), strict=False))
        for name, record in evidence.design.records.items()
        for claim in dict.fromkeys([*record["estimates"], *record["moved"]])
    ]
    return {"repeats.csv": pd.DataFrame(rows)}
