"""Data links, which embed a file in a page so that it downloads with no network."""

import base64
from urllib.parse import quote

import pandas as pd


def file_link(content: bytes, kind: str) -> str:
    """A data link to some bytes, whose media type is `kind`."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def csv_link(table: pd.DataFrame) -> str:
    """A data link to a table as CSV, without its empty columns.

    The byte-order mark makes spreadsheets read the symbols as UTF-8.
    """
    filled = table.dropna(axis="columns", how="all")
    return "data:text/csv;charset=utf-8," + quote(
        "\ufeff" + filled.to_csv(index=False, float_format="%.6g"), safe=",():"
    )
