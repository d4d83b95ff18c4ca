"""The pieces in which a data set is stored and read. Nothing here loads polars."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ml.base.arrays import Floats


class Part(NamedTuple):
    """Some of a table's rows at rest: a packed chunk for each column that was asked for, by its position in the file.

    `empty_rows` says where the file had rows with nothing in them. A part from schema 0003 or earlier has all its
    columns in `parquet` instead.
    """

    rows: int
    chunks: Mapping[int, bytes]
    empty_rows: bytes | None = None
    parquet: bytes = b""


class Slice(NamedTuple):
    """Some rows of a stored table as a model's matrix, with other columns as they were written."""

    first_row: int
    matrix: Floats
    kept: dict[str, Any]
