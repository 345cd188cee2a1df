"""Read CSV, Parquet and DataFrames as the chunks of one table."""

import csv
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
from pyarrow import dataset

from neural_td.errors import DataError
from neural_td.logs.names import ROLES, canonical

CHUNK_ROWS = 100_000


def numbered(chunk: pd.DataFrame, before: int, unit: str = "row", **attrs: Any) -> pd.DataFrame:
    """Index a chunk by its line or row numbers in the input, from `before` + 1, and attach `attrs`."""
    chunk = chunk.set_axis(pd.RangeIndex(before + 1, before + 1 + len(chunk), name=unit))
    chunk.attrs = attrs
    return chunk


def read_csv(path: Path) -> Iterator[pd.DataFrame]:
    """Read a text table that is separated by commas, semicolons or tabs, skipping comments before its header."""
    # Only names and numbers are read, so a stray byte in some other column does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header, first = file.readline(), 1
        while header and (not header.strip(" \t\n,;") or header.lower().startswith(("sep=", "# "))):
            header, first = file.readline(), first + 1
        if not header or "\0" in header:
            raise DataError("the file is empty" if not header else "the file is not UTF-8 text. Save it as CSV UTF-8.")
        separator = max(",;\t", key=header.count)
        names, line = next(csv.reader([header], delimiter=separator, skipinitialspace=True)), first
        ids = {place: str for place, name in enumerate(names) if canonical(name) in ROLES["episode"] + ROLES["env"]}
        # Where a comma may mark decimals, the numbers are read as text, so that their marks can be compared.
        types = {"dtype": ids if separator == "," else str, "keep_default_na": False, "na_values": [""]}
        options = {"sep": separator, "skip_blank_lines": False, "skipinitialspace": True, "index_col": False}
        reading = {"low_memory": False, "chunksize": CHUNK_ROWS}
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # or it drops extra fields
                for chunk in pd.read_csv(file, names=range(len(names)), **types, **options, **reading):
                    yield numbered(chunk.set_axis(names, axis=1), line, "line", decimal_comma=separator != ",")
                    line += len(chunk)
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            file.seek(0)
            rows = enumerate(csv.reader(file, delimiter=separator), 1)
            long = next((number for number, row in rows if number > first and len(row) > len(names)), None)
            fault = f"line {long:,} has more fields than the header's {len(names)}" if long else str(error).strip()
            raise DataError(f"{fault}. Start with a line that names every column, and give a field for each.") from None


def parquet_parts(folder: Path) -> list[Path]:
    """A folder's Parquet files, less hidden ones, in natural order: part-9 comes before part-10."""

    def order(path: Path) -> list[Any]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]

    found = [path for pattern in ("*.parquet", "*.pq") for path in folder.rglob(pattern) if path.is_file()]
    return sorted((p for p in found if not any(x[0] in "._" for x in p.relative_to(folder).parts)), key=order)


def read_parquet(path: Path) -> Iterator[pd.DataFrame]:
    """Read a Parquet file, or a folder of them. A subfolder such as `episode=3` gives a column."""
    files = parquet_parts(path) if path.is_dir() else [path]
    hive = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
    file = files[0]
    try:
        parts = dataset.dataset(list(map(str, files)), format="parquet", **hive)
        schemas = [parts.schema]
        for fragment in parts.get_fragments():
            file = Path(fragment.path)
            schemas.append(fragment.physical_schema)
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        for fragment in parts.get_fragments():
            file, before = Path(fragment.path), 0
            place = {"file": f"./{file.relative_to(path)}"} if hive else {}
            for batch in fragment.to_batches(schema=schema, batch_size=CHUNK_ROWS):
                yield numbered(batch.to_pandas(ignore_metadata=True), before, place=place)
                before += len(batch)
    except pyarrow.ArrowTypeError as error:
        raise DataError(f"its parts do not have the same kinds of column ({error})") from None
    except pyarrow.ArrowException as error:
        raise DataError(f"{file.name if hive else 'this'} is not a whole Parquet file ({error})") from None


def read_frame(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield a DataFrame in chunks. A named index counts as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    for start in range(0, max(len(frame), 1), CHUNK_ROWS):
        yield numbered(frame.iloc[start : start + CHUNK_ROWS], start)
