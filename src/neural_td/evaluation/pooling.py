"""Refuse a log that pools several policies, or that leaves a part of the state in an unused column."""

import numpy as np
import pandas as pd

from neural_td.analysis.wording import number
from neural_td.core.returns import discounted_returns
from neural_td.logs import Log
from neural_td.logs.names import shortened

# A column that has no bearing on the returns is refused in this share of logs, or fewer.
_LEVEL = 1e-4


def _differ(returns: pd.Series) -> bool:
    """Whether the groups of episodes in the index clearly differ in their returns, by the Kruskal-Wallis test."""
    from scipy.stats import kruskal  # slow to load

    rounded = (returns / max(returns.abs().max(), 1e-300)).round(9)  # rounding errors are no difference
    samples = [each.to_numpy() for _, each in rounded.groupby(level=0)]
    return len(samples) > 1 and rounded.nunique() > 1 and bool(kruskal(*samples).pvalue < _LEVEL)


def _telling_columns(log: Log, gamma: float) -> dict[str, pd.Series]:
    """The unused columns that are constant within episodes and tell their returns apart, with each label's mean."""
    starts, telling = log.starts[log.begins], {}
    for name, column in log.source.spare.items():
        codes = column.codes[log.order]
        if len(starts) and (codes == np.repeat(codes[log.starts], log.lengths)).all():
            returns = pd.Series(discounted_returns(log.rewards, log.steps_left, gamma)[starts], codes[starts])
            if _differ(returns):
                telling[name] = returns.groupby(level=0).mean().rename(column.labels.__getitem__)
    return telling


def check_pooling(log: Log, gamma: float, most_policies: int) -> None:
    """Refuse a log with such a column. If it has at most `most_policies` labels, offer to compare them."""
    if not (telling := _telling_columns(log, gamma)):
        return
    layout, choices = log.source.layout, {}
    name, means = next(iter(telling.items()))
    if len(means) <= most_policies:
        choices["If it names the policy, compare them with --by"] = {"policy": name}
    choices["If it is a part of the state"] = layout.adding("context", [name])
    choices["If it records the outcome, or to pool all episodes"] = layout.adding("ignore", telling)
    worst, best = (f"{number(means[x])} for {shortened([repr(x)])}" for x in (means.idxmin(), means.idxmax()))
    raise layout.unsettled(f"column {name} is not used, but mean returns run from {worst} to {best}.", choices)
