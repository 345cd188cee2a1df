"""Read logged transitions. A reader yields the chunks of a table, which become `Rows` and then a `Log`."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from neural_td.core.transitions import Transitions
from neural_td.errors import DataError
from neural_td.logs import arrays, tables
from neural_td.logs.log import Log
from neural_td.logs.resets import without_resets
from neural_td.logs.rows import Rows, gather_rows

__all__ = ["Log", "read_log"]


def read_chunks(path: Path, read_arrays: arrays.Reader) -> Iterator[pd.DataFrame]:
    """Read a file or folder in chunks, with the reader for its format. `read_arrays` is for NPZ and HDF5."""
    if not path.exists():
        raise DataError("there is no such file")
    if path.is_dir():
        if data := arrays.minari_data(path):
            return arrays.read_minari(data)
        if tables.parquet_parts(path):
            return tables.read_parquet(path)
        raise DataError("this folder holds no Parquet files, and is no Minari dataset: it has no data/metadata.json")
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return tables.read_csv(path)
        case ".parquet" | ".pq":
            return tables.read_parquet(path)
        case ".npz":
            return arrays.read_npz(path, read_arrays)
        case ".h5" | ".hdf5":
            return arrays.read_hdf5(path, read_arrays)
        case ".pkl" | ".pickle" | ".p" | ".pt" | ".pth" | ".joblib":
            raise DataError(arrays.EXPORT)
    raise DataError("the name must end in .csv, .tsv, .parquet, .npz or .hdf5, or be that of a folder")


def read_log(data: Path | pd.DataFrame | Transitions, obs: Sequence[str] = ()) -> Log:
    """Read a log, leave out the rows that cross a reset, and order the rest as episodes.

    `obs` names the state's columns, if they cannot be found by their names.
    """
    if isinstance(data, Transitions):
        return without_resets(Rows.of(data))
    if isinstance(data, pd.DataFrame):
        return without_resets(gather_rows(tables.read_frame(data), obs))
    try:
        return without_resets(gather_rows(read_chunks(data, partial(arrays.transition_chunks, obs)), obs))
    except DataError as error:
        raise DataError(f"{data}: {error}") from None
