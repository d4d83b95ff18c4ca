"""The pieces in which a data set is stored and read. Nothing here loads polars."""

from typing import Any, NamedTuple

from ml.base.arrays import Floats


class Part(NamedTuple):
    """Some of a table's rows at rest."""

    rows: int
    parquet: bytes


class Slice(NamedTuple):
    """Some rows of a stored table as a model's matrix, with other columns as they were written."""

    first_row: int
    matrix: Floats
    kept: dict[str, Any]
