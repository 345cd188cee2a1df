"""Summaries over seeds, and fitted slopes, for the experiments on finite Markov chains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neural_td.analysis.statistics import Interval, geometric_interval, log_slope, mean_interval, share_interval

_BELOW_ROUNDING = 1e-17


def summary(rows: pd.DataFrame, keys: list[str], signed: Sequence[str] = ()) -> pd.DataFrame:
    """Average each quantity over seeds, in a row per setting and quantity with a 95% interval.

    Means are geometric, except for booleans and for the `signed` quantities, which can be 0 or less.
    """
    found = []
    for labels, group in rows.groupby(keys, sort=False):
        for quantity in group.columns.drop([*keys, "seed"]):
            values = group[quantity].to_numpy()
            if values.dtype == bool:
                interval = share_interval(values)
            elif quantity in signed:
                interval = mean_interval(values)
            else:
                interval = geometric_interval(np.maximum(values, _BELOW_ROUNDING))
            spread = {"smallest": float(values.min()), "largest": float(values.max()), "seeds": len(values)}
            found.append(dict(zip(keys, labels, strict=True)) | {"quantity": quantity} | interval.columns() | spread)
    return pd.DataFrame(found)


def slope(rows: pd.DataFrame, x: str, y: str) -> Interval:
    """Fit the slope of log y against log x for each seed, and return their mean with its interval."""
    return mean_interval(np.array([log_slope(seed[x], seed[y]) for _, seed in rows.groupby("seed")]))


def with_fits(name: str, table: pd.DataFrame, fits: dict[tuple[str, str], Interval]) -> dict[str, pd.DataFrame]:
    """Return an experiment's `theory_<name>.csv`, and its rows of `theory_fits.csv`: one for each fit and series."""
    rows = ({"fit": fit, "series": series} | each._asdict() for (fit, series), each in fits.items())
    return {f"theory_{name}.csv": table, "theory_fits.csv": pd.DataFrame(rows)}
