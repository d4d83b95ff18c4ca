"""A file's cells as they were written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ml.base.messages import InputError, Notice, advise
from ml.table.formats.options import ReadLimits

# What is left in a column without a name when a file has been through two programs.
LITTER = " \t,;"
NAME_THE_ENCODING = advise("Save the file as UTF-8, or name its encoding with encoding=.", encoding=None)


@dataclass
class Cells:
    """A table in pieces. A frame's columns are named by their positions, since `names` may repeat.

    They hold text, or numbers where the format has its own. `categorical` are those that the format declares so,
    and `zones` are the time zones that it names.
    """

    names: list[str]
    frames: Iterator[pl.DataFrame]
    reading: dict[str, Any]
    notices: list[Notice] = field(default_factory=list)
    categorical: set[int] = field(default_factory=set)
    zones: dict[int, str] = field(default_factory=dict)


def text_schema(width: int) -> dict[str, type[pl.String]]:
    return {str(position): pl.String for position in range(width)}


def check_width(width: int, limits: ReadLimits) -> None:
    if width > limits.columns:
        raise InputError(
            "too_many_columns",
            f"The table has more than {limits.columns:,} columns. Send fewer, or raise MELONSERVE_MAX_COLUMNS.",
        )


def without_empty_rows(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    empty = pl.repeat(True, len(frame), eager=True)
    for name, column in zip(names, frame.iter_columns(), strict=True):
        if column.dtype == pl.String:
            empty &= column.str.strip_chars(None if name else LITTER).fill_null("") == ""
        else:
            empty &= column.is_null()
        if not empty.any():
            return frame
    return frame.filter(~empty)
