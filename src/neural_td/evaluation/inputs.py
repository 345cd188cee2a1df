"""Read what `evaluate` is given as one log for each policy."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from neural_td.core.transitions import Transitions
from neural_td.errors import DataError
from neural_td.logs import Log, Source, naming, read_log, read_rows
from neural_td.logs.names import shortened
from neural_td.logs.reading import read
from neural_td.logs.said import Said

Given: TypeAlias = Transitions | pd.DataFrame | str | PathLike[str]
MOST_POLICIES = 8


class NamedLog(NamedTuple):
    """One policy's log."""

    label: str  # the policy's name. Empty if it is the only one
    data: Source
    log: Log


def _source(data: Given) -> Source:
    return data if isinstance(data, Transitions | pd.DataFrame) else Path(data)


def _check_count(labels: list[str]) -> None:
    if not 2 <= len(labels) <= MOST_POLICIES:
        raise DataError(f"2 to {MOST_POLICIES} policies can be compared, and these are given: {shortened(labels)}")


def _by_policy(data: Source, said: Said) -> list[NamedLog]:
    """Split a log by its column `policy`, in the order of the policies' names."""
    reading = read(rows := read_rows(data, said))
    policies = rows.arrays["policy"]
    codes = {rows.labels[code]: code for code in np.unique(policies[reading.timeline.order[reading.steps]])}
    _check_count(labels := sorted(codes))
    found = []
    for label in labels:
        with naming(label):
            found.append(NamedLog(label, data, Log(reading, policies == codes[label])))
    return found


def read_logs(data: Given | Mapping[str, Given], said: Said, by: str | None) -> list[NamedLog]:
    """Read one log, a log for each name in a dict, or one for each entry in the column `by`."""
    said = {**said, "policy": by} if by else {role: x for role, x in said.items() if (role, x) != ("policy", "none")}
    if isinstance(data, Mapping):
        if "policy" in said:
            raise DataError("give one log with --by, or a log for each policy without it")
        sources = {str(label) or "''": _source(each) for label, each in data.items()}
        _check_count(list(sources))
        return [NamedLog(label, each, read_log(each, said)) for label, each in sources.items()]
    if "policy" not in said:
        return [NamedLog("", _source(data), read_log(_source(data), said))]
    with naming(source := _source(data)):
        return _by_policy(source, said)
