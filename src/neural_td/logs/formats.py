"""Each file format, as pieces of one table. A piece's index says where each row is, by the index's name."""

import csv
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import parquet

from neural_td.errors import DataError

PIECE = 100_000
_ARRAY_NAMES = {
    **dict.fromkeys(["obs", "observations", "states"], "obs"),
    **dict.fromkeys(["next_obs", "next_observations", "next_states"], "next_obs"),
    **{"rewards": "reward", "terminations": "terminated", "truncations": "truncated", "dones": "done"},
}


def _numbered(piece: pd.DataFrame, before: int, unit: str = "row") -> pd.DataFrame:
    return piece.set_axis(pd.RangeIndex(before + 1, before + 1 + len(piece), name=unit))


def read_csv(path: Path) -> Iterator[pd.DataFrame]:
    # Only names and numbers are read, so a stray byte in some other column does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header, line = "", 0
        while (header := file.readline()) and (not header.strip(" \t\n,;") or header.lower().startswith("sep=")):
            line += 1
        if not header or "\0" in header:
            raise DataError("the file is empty" if not header else "the file is not UTF-8 text. Save it as CSV UTF-8.")
        separator, line = max(",;\t", key=header.count), line + 1
        names = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
        options = {"sep": separator, "skip_blank_lines": False, "skipinitialspace": True, "index_col": False}
        reading = {"low_memory": False, "chunksize": PIECE}
        first = line
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop the extra fields
                for piece in pd.read_csv(file, names=range(len(names)), **options, **reading):
                    piece.attrs["decimal_comma"] = separator != ","
                    yield _numbered(piece.set_axis(names, axis=1), line, "line")
                    line += len(piece)
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            file.seek(0)
            rows = enumerate(csv.reader(file, delimiter=separator), 1)
            long = next((number for number, row in rows if number > first and len(row) > len(names)), None)
            fault = f"line {long:,} has more fields than the header's {len(names)}" if long else str(error).strip()
            raise DataError(f"{fault}. Give every column a name, and every row one field for each.") from None


def read_parquet(path: Path) -> Iterator[pd.DataFrame]:
    try:
        for number, batch in enumerate(parquet.ParquetFile(path).iter_batches(PIECE)):
            yield _numbered(batch.to_pandas(ignore_metadata=True), number * PIECE)
    except pyarrow.ArrowException as error:
        raise DataError(f"this is not a whole Parquet file ({error})") from None


def _pieces(arrays: dict[str, Any], before: int = 0) -> Iterator[pd.DataFrame]:
    columns = []
    for key, array in arrays.items():
        name = _ARRAY_NAMES.get(key.lower(), key)
        if array.ndim > 2 and name in ("obs", "next_obs"):
            raise DataError(f"{key} has shape {array.shape}. Images are not supported: give a row of numbers per step.")
        if array.size and array.ndim in (1, 2):
            flat = array.reshape(len(array), -1)
            single = flat.shape[1] == 1 and name not in ("obs", "next_obs")
            columns += [(name if single else f"{name}_{i}", column) for i, column in enumerate(flat.T)]
    rows = next((len(column) for name, column in columns if name.lower() == "reward"), None)
    for name, column in columns:
        if len(column) != (rows or len(column)) and name.lower().startswith(
            ("obs_", "next_obs_", "terminated", "truncated")
        ):
            raise DataError(
                f"{name} has {len(column):,} rows, but reward has {rows:,}. Give one of each per transition."
            )
    rows = rows or max((len(column) for _, column in columns), default=0)
    for start in range(0, rows, PIECE):
        parts = [pd.Series(column[start : start + PIECE], name=name) for name, column in columns if len(column) == rows]
        yield _numbered(pd.concat(parts, axis=1), before + start)


def read_npz(path: Path) -> Iterator[pd.DataFrame]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            arrays = dict(stored)
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise DataError(f"this is not a whole NPZ file of plain numbers ({error})") from None
    return _pieces(arrays)


def read_minari(folder: Path) -> Iterator[pd.DataFrame]:
    data = next((each for each in (folder / "data", folder) if (each / "metadata.json").exists()), None)
    if data is None:
        raise DataError("this folder is not a Minari dataset: it has no data/metadata.json")
    try:
        import minari
    except ImportError:
        raise DataError("Minari is not installed. Run: pip install 'minari[hdf5]'") from None
    from neural_td.tasks.environments import check_observations, flattened

    dataset, before = minari.MinariDataset(data), 0
    check_observations(dataset.observation_space, "the dataset")
    for episode in dataset.iterate_episodes():
        seen, steps = flattened(dataset.observation_space, episode.observations), len(episode.rewards)
        flags = {"terminated": episode.terminations, "truncated": episode.truncations}
        arrays = {"obs": seen[:-1], "next_obs": seen[1:], "reward": episode.rewards, **flags}
        yield from _pieces(arrays | {"episode": np.full(steps, episode.id)}, before)
        before += steps


READERS = {**dict.fromkeys([".csv", ".tsv", ".txt"], read_csv), ".parquet": read_parquet, ".npz": read_npz}
