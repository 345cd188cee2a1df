"""Transitions that the user logged: CSV, Parquet, NPZ or a local Minari dataset."""

from pathlib import Path

from neural_td.errors import DataError
from neural_td.logs.columns import assemble
from neural_td.logs.formats import READERS, read_minari
from neural_td.logs.log import Log

__all__ = ["Log", "read_log"]


def read_log(path: Path) -> Log:
    try:
        if not path.exists():
            raise DataError("there is no such file")
        reader = read_minari if path.is_dir() else READERS.get(path.suffix.lower())
        if reader is None:
            raise DataError(f"the name must end in {', '.join(READERS)}, or be a Minari dataset's folder")
        return assemble(reader(path))
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
