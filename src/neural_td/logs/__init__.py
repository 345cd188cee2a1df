"""Read logged transitions. A reader yields the chunks of a table, which become `Rows`, a `Timeline` and a `Log`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from neural_td.core.transitions import Transitions, is_off_policy
from neural_td.errors import DataError
from neural_td.logs import arrays, records, tables
from neural_td.logs.containers import open_arrays
from neural_td.logs.log import Log
from neural_td.logs.names import Layout
from neural_td.logs.reading import read
from neural_td.logs.rows import IDS, Rows, gather_rows
from neural_td.logs.said import Said, Unsettled

__all__ = ["Log", "read_log"]

Chunks = Iterator[pd.DataFrame]
Source: TypeAlias = Path | pd.DataFrame | Transitions


@contextmanager
def naming(data: object) -> Iterator[None]:
    """Put a file's name before the message of any `DataError`."""
    try:
        yield
    except DataError as error:
        if isinstance(data, Path | str) and isinstance(error, Unsettled):
            error.problem = f"{data}: {error.problem}"
        elif isinstance(data, Path | str):
            error.args = (f"{data}: {error}",)
        raise


def read_chunks(
    path: Path, choose: tables.Choose, of_arrays: Callable[[arrays.Arrays], Chunks], reward: str = ""
) -> Chunks:
    """Read a file or folder in chunks.

    `choose` picks a table's columns, `of_arrays` makes a table of arrays, and `reward` is the user's name for that.
    """
    if not path.exists():
        raise DataError("there is no such file")
    described = [each for each in (path / "data/metadata.json", path / "metadata.json") if each.exists()]
    minari = [each.parent for each in described if b"total_episodes" in each.read_bytes()]
    suffix = "" if path.is_dir() else path.suffix.lower()
    if minari or suffix in (".npz", ".h5", ".hdf5"):
        with open_arrays(minari[0] if minari else path) as stored:
            yield from of_arrays(stored)
    elif suffix in (".csv", ".tsv", ".txt"):
        yield from tables.read_csv(path, choose)
    elif suffix in (".jsonl", ".ndjson", ".json") or (path / "state.json").is_file():
        yield from records.read_records(path, choose, reward)
    elif suffix in (".parquet", ".pq") or (path.is_dir() and tables.parquet_parts(path)):
        yield from tables.read_parquet(path, choose)
    elif path.is_dir():
        raise DataError("this folder holds no Parquet or Arrow data, and no whole Minari dataset (data/metadata.json)")
    elif suffix in (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib"):
        raise DataError(arrays.EXPORT)
    else:
        raise DataError("the name must end in .csv, .tsv, .jsonl, .parquet, .npz or .hdf5, or be that of a folder")


def read_rows(data: Source, said: Said) -> Rows:
    """Parse a log's columns. `said` has what the user says of them, by role."""

    def choose(header: list[str]) -> tuple[list[int], list[int], list[int]]:
        layout = Layout(header, said)
        return (
            layout.state,
            [layout.roles[x] for x in IDS if x in layout.roles],
            [*layout.next_state, *layout.context, *layout.roles.values()],
        )

    if isinstance(data, pd.DataFrame):
        return gather_rows(tables.read_frame(data), said)
    if isinstance(data, Path):
        reward = said.get("reward", "").rpartition(":")[2]
        return gather_rows(read_chunks(data, choose, partial(arrays.transition_chunks, said=said), reward), said)
    if is_off_policy(data):
        raise DataError("ratios: a log is evaluated for the policy that made it, so each ratio must be 1")
    said = {role: name for role, name in said.items() if role != "obs"}
    rows = gather_rows(arrays.transition_chunks(vars(data), said), said)
    rows.features, rows.columns = [], ""
    return rows


def read_log(data: Source, said: Said | None = None) -> Log:
    """Read a log, check it, leave out the rows that are no transitions of the task, and order the rest as episodes."""
    with naming(data):
        return Log(read(read_rows(data, said or {})))
