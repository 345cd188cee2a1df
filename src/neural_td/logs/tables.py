"""Read CSV, Parquet and DataFrames as the chunks of one table.

A chunk's index has each row's place in the input. `attrs["rows"]` has the whole table's length, where that is known.
"""

import csv
import re
import statistics
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import dataset

from neural_td.errors import DataError
from neural_td.logs.names import MAX_ROWS, check_size

CHUNK_ROWS, _OPENING_LINES = 100_000, 50
_NAME = re.compile(r"(?!true$|false$|nan$|np\.)[^\W\d]", re.IGNORECASE)  # how a column's name begins
# Given a header, this checks it, and returns the positions of the columns to read: the state's, ids, and others.
Choose = Callable[[list[str]], tuple[list[int], list[int], list[int]]]


def _separator(line: str, path: Path) -> str:
    return max(",;\t", key=line.count) if re.search("[,;\t]", line) or path.suffix != ".txt" else " "


def _header(path: Path) -> tuple[str, int]:
    """A text table's header and its line number. A title or comments may come first.

    It is the opening line with the most names that is as wide as the table. NumPy writes it as a comment.
    """
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        filled = ((line, number) for number, line in enumerate(file, 1) if line.strip(" \t\n,;"))
        opening = list(islice((each for each in filled if not each[0].lower().startswith("sep=")), _OPENING_LINES))
    if not opening:
        raise DataError("the file is empty")
    if "\0" in opening[0][0]:
        raise DataError("the file is not UTF-8 text. Save it as CSV UTF-8.")
    texts = [line.removeprefix("#").lstrip(" ") for line, _ in opening]
    unquoted = [re.sub(r'"([^",;\t ]*)[^"]*"', r"\1", text) for text in texts]  # its first word stands for a cell
    cells = [text.split(_separator(text, path)) for text in unquoted]
    width = statistics.mode(map(len, cells))

    def rank(i: int) -> tuple[bool, int, bool]:
        names = sum(bool(_NAME.match(cell.strip())) for cell in cells[i])
        return abs(len(cells[i]) - width) <= 1 and names > width / 2, names, not opening[i][0].startswith("#")

    best = max(range(len(opening)), key=rank)
    return texts[best], opening[best][1]


def _lines_spanned(chunk: pd.DataFrame, first: int, separator: str) -> Any:
    """The number of lines in each row. Raise a `DataError` if a stray quote has made whole rows into one cell."""
    spans = np.ones(len(chunk), int)
    for _, cells in chunk.select_dtypes("str").items():
        if (broken := cells.str.contains("\n", regex=False)).any():
            spans += cells.str.count("\n").fillna(0).to_numpy(int)
            rows = broken & (cells.str.count(separator) >= chunk.shape[1] - 1) & ~cells.str.match(r"[\[(]")
            if rows.any():
                line = first + spans[: rows.argmax()].sum()
                raise DataError(f'line {line:,} opens a quote (") that runs on over other rows. Close or remove it.')
    return spans


def read_csv(path: Path, choose: Choose) -> Iterator[pd.DataFrame]:
    """Read a text table that is separated by commas, semicolons, tabs or spaces."""
    header, first = _header(path)
    separator = _separator(header, path)
    # Only names and numbers are read, so a stray byte in some other column does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        try:
            names, line = next(csv.reader([header], delimiter=separator, skipinitialspace=True)), first + 1
            ids = dict.fromkeys(choose(names)[1], str)
            filled = (each for each in islice(file, first, None) if each.count(separator) >= len(names) - 1)
            total = sum(len(each) > len(names) for each in islice(filled, MAX_ROWS + 1))
            file.seek(0)
            # Ids are text. So is everything where a comma may mark decimals, so that the marks can be compared.
            types = {"dtype": ids if separator == "," else str, "keep_default_na": False, "na_values": [""]}
            options = {"sep": separator, "skip_blank_lines": False, "skipinitialspace": True, "index_col": False}
            list(islice(file, first))
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # or it drops extra fields
                reader = pd.read_csv(file, names=range(len(names)), **types, **options, low_memory=False, chunksize=10)
                for chunk in reader:  # the first is short, so that a cell with too long a list is found at once
                    reader.chunksize, spans = CHUNK_ROWS, _lines_spanned(chunk, line, separator)
                    chunk = chunk.set_axis(names, axis=1).set_axis(pd.Index(line + spans.cumsum() - spans, name="line"))
                    chunk.attrs, line = {"rows": total, "decimal_comma": separator != ","}, line + spans.sum()
                    yield chunk
        except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
            if unclosed := re.search(r"string starting at row (\d+)", str(error)):
                raise DataError(f'line {first + 1 + int(unclosed[1]):,} opens a quote (") that never ends') from None
            file.seek(0)
            rows = enumerate(csv.reader(file, delimiter=separator), 1) if not isinstance(error, csv.Error) else ()
            long = next((number for number, row in rows if number > first and len(row) > len(names)), None)
            fault = f"line {long:,} has more fields than the header's {len(names)}" if long else str(error).strip()
            raise DataError(f"{fault}. Start with a line that names every column, and give a field for each.") from None


def parquet_parts(folder: Path) -> list[Path]:
    """A folder's Parquet files, less hidden ones and LeRobot's `meta`. Part-9 comes before part-10."""

    def order(path: Path) -> list[Any]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]

    found = [path for pattern in ("*.parquet", "*.pq") for path in folder.rglob(pattern) if path.is_file()]
    return sorted((p for p in found if not re.search(r"^meta/|(^|/)[._]", str(p.relative_to(folder)))), key=order)


def read_parquet(path: Path, choose: Choose) -> Iterator[pd.DataFrame]:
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
        schema, total = pyarrow.unify_schemas(schemas, promote_options="permissive"), parts.count_rows()
        states, _, others = ({schema.names[i] for i in each} for each in choose(schema.names))
        if (stored := fragment.metadata).num_rows:  # the footer counts the numbers in each column's lists
            leaves = (each for group in stored.to_dict()["row_groups"] for each in group["columns"])
            numbers = sum(x["num_values"] for x in leaves if x["path_in_schema"].split(".list.")[0] in states)
            check_size(total, numbers // stored.num_rows)
        wanted = [
            x.name for x in schema if x.name in states | others or not (x.type.num_fields or "binary" in str(x.type))
        ]
        for fragment in parts.get_fragments():
            file, before = Path(fragment.path), 0
            for batch in fragment.to_batches(schema=schema, columns=wanted, batch_size=CHUNK_ROWS):
                index = pd.RangeIndex(before + 1, (before := before + len(batch)) + 1, name="row")
                if hive:
                    index = pd.MultiIndex.from_product([[f"./{file.relative_to(path)}"], index], names=["file", "row"])
                yield batch.to_pandas(ignore_metadata=True).reindex(columns=schema.names).set_axis(index)
    except pyarrow.ArrowTypeError as error:
        raise DataError(f"its parts do not have the same kinds of column ({error})") from None
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"{file.name if hive else 'this'} is not a whole Parquet file ({error})") from None


def read_frame(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield a DataFrame in chunks. A named index counts as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    frame.attrs = {"rows": len(frame)}
    yield frame.iloc[:10]  # as in a CSV file
    yield from (frame.iloc[start : start + CHUNK_ROWS] for start in range(10, len(frame), CHUNK_ROWS))
