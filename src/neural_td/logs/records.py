"""Read JSON lines and Arrow folders as the chunks of one table. A record is one step, or a batch of steps."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from neural_td.errors import DataError, one_line
from neural_td.logs import tables
from neural_td.logs.layouts import REWARDS, STATES, USUAL
from neural_td.logs.names import ENDS, check_size
from neural_td.logs.said import canonical

Record = dict[str, Any]
_END_NAMES = " ".join(USUAL[role] for role in ENDS).split()


def _json_records(path: Path) -> Iterator[tuple[int, Record]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise DataError(f"line {number:,} is not whole JSON ({cause}). Give an object a line.") from None
            if not isinstance(record, dict):
                raise DataError(f"line {number:,} holds no JSON object. Give an object a line.")
            if record:
                yield number, record


def _arrow_records(folder: Path) -> Iterator[tuple[int, Record]]:
    try:
        files = [folder / each["filename"] for each in json.loads((folder / "state.json").read_bytes())["_data_files"]]
        batches = (batch for file in files for batch in pyarrow.ipc.open_stream(pyarrow.memory_map(str(file))))
        yield from enumerate((batch.slice(i, 1).to_pylist()[0] for batch in batches for i in range(len(batch))), 1)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"this is not a whole Arrow dataset ({one_line(error)})") from None


def _flattened(record: Record, path: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{path}{key}.")
        else:
            yield f"{path}{key}", value


def _steps(record: Record, number: int, reward_name: str) -> dict[str, list[Any]]:
    """A record as columns, with an entry for each step. It is a batch if its reward is a list."""
    record, wanted = dict(_flattened(record)), [canonical(reward_name), *REWARDS]
    rewards = next((record[key] for name in wanted for key in record if canonical(key) == name), None)
    if not isinstance(rewards, list):
        return {key: [value] for key, value in record.items()}
    count, columns = len(rewards), {}
    for key, value in record.items():
        length = len(value) if isinstance(value, list) else None
        if length == count:
            columns[key] = value
        elif length == count + 1 and canonical(key) in STATES:  # a whole episode, with its final state
            columns |= {key: value[:-1], f"next_{key}": value[1:]}
            columns.setdefault("episode", [number] * count)
        elif length is None and canonical(key) in _END_NAMES:  # one flag for the batch is that of its last step
            columns[key] = [value if step == count - 1 else False for step in range(count)]
        elif length is None or count == 1:
            columns[key] = [value] * count
        elif canonical(key) in (*STATES, *_END_NAMES):
            raise DataError(f"record {number:,} has {count:,} rewards, but {length:,} entries in {key}")
    return columns


def read_records(path: Path, choose: tables.Choose, reward_name: str) -> Iterator[pd.DataFrame]:
    """Read JSON lines, or a folder that Hugging Face's `save_to_disk` wrote, as imitation does."""
    source: Callable[[Path], Iterator[tuple[int, Record]]] = _arrow_records if path.is_dir() else _json_records
    names, total, in_batches = dict[str, None](), 0, False
    for number, record in source(path):  # a key may first come in any record
        columns = _steps(record, number, reward_name)
        count = max(map(len, columns.values()), default=0)
        names, total, in_batches = names | dict.fromkeys(columns), total + count, in_batches or count > 1
        check_size(total, 1)
    if not total:
        return
    choose(list(names))
    places = ["record" if path.is_dir() else "line", "row"]
    cells, index, size = {name: list[Any]() for name in names}, list[tuple[int, int]](), 10
    for number, record in source(path):
        columns = _steps(record, number, reward_name)
        count = max(map(len, columns.values()), default=0)
        for name, each in cells.items():
            each += columns.get(name, [None] * count)
        index += [(number, row + 1) for row in range(count)]
        total -= count
        if index and (len(index) >= size or not total):  # the first chunk is short, as in a CSV file
            where = pd.MultiIndex.from_tuples(index, names=places)
            yield pd.DataFrame(cells, where if in_batches else where.droplevel("row"))
            cells, index, size = {name: [] for name in names}, [], tables.CHUNK_ROWS // 10
