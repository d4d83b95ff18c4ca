"""Rows in memory as the bodies of prediction requests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from melonserve_client.arrow import ARROW, as_arrow, can_be_arrow
from melonserve_client.tables import Column, as_json, columns_of, columns_of_records, records_as_json, records_of
from melonserve_client.transport import JSON

# From about here on, Arrow saves more than reading the schema costs.
_ARROW_CELLS = 20_000


class Batch(NamedTuple):
    """`encode` gives the body for the rows from a start up to a stop."""

    rows: int
    encode: Callable[[int, int], bytes]
    headers: Mapping[str, str]


def batch_of(data: Any, read_schema: Callable[[], dict[str, Any]]) -> Batch:
    records = records_of(data)
    if records is not None and not _go_as_columns(records):
        return Batch(len(records), lambda start, stop: records_as_json(records[start:stop]), JSON)
    columns = columns_of(data) if records is None else columns_of_records(records)
    rows, write, headers = len(columns[0].values) if columns else 0, as_json, JSON
    if (
        rows * len(columns) >= _ARROW_CELLS
        and can_be_arrow(columns)
        and _mean_the_same_in_arrow(columns, read_schema())
    ):
        # Columns that the version does not need go too, since a canary may. Only those that no model can take stay.
        columns, write, headers = [column for column in columns if column.kind != "nested"], as_arrow, ARROW
    return Batch(rows, lambda start, stop: write([column.part(start, stop) for column in columns]), headers)


def _go_as_columns(records: Sequence[Mapping[Any, Any]]) -> bool:
    """In columns, a feature that one row lacks would pass for a missing value."""
    return sum(map(len, records)) >= _ARROW_CELLS and all(row.keys() == records[0].keys() for row in records)


def _mean_the_same_in_arrow(columns: Sequence[Column], schema: dict[str, Any]) -> bool:
    wanted = {_loosely(name): _kind(shape) for name, shape in schema["properties"].items()}
    needed = [column for column in columns if _loosely(column.name) in wanted]
    complete = {_loosely(column.name) for column in needed} == wanted.keys()
    return complete and all(_is_unambiguous(column, wanted[_loosely(column.name)]) for column in needed)


def _loosely(name: str) -> str:
    return "".join(name.casefold().split())


def _kind(shape: dict[str, Any]) -> str | None:
    """The kind of column that a number or a time takes. None for a category or a text."""
    if "anyOf" in shape or "contentMediaType" in shape:
        return None
    return "numbers" if "number" in shape["type"] else "times"


def _is_unambiguous(column: Column, wanted: str | None) -> bool:
    """In a file, the server reads 1,234 or 03/04/2024 by the cells around it, which differ from piece to piece."""
    return column.kind == wanted if wanted else column.kind != "nested"
