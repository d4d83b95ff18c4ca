"""Columns from a library that gives its cells as Python's own values."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import polars as pl

from ml.table.cells.level_columns import as_text


def as_texts(cells: Sequence[Any]) -> pl.Series:
    """As a program would write them."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if kinds <= {float}:
        return as_text(pl.Series(cells, dtype=pl.Float64))
    texts = pl.Series([None if type(cell) is float else _text(cell) for cell in cells], dtype=pl.String)
    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    return texts.fill_null(as_text(numbers))


def _text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, datetime | time):
        return str(cell).removesuffix("000") if cell.microsecond else str(cell)
    return f"{cell} 00:00:00" if isinstance(cell, date) else str(cell).lower()
