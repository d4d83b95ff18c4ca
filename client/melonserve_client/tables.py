"""Rows, columns and frames as one kind of table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, time
from itertools import chain
from typing import Any, Literal

from melonserve_client.cells import EXACT_WHOLE_NUMBERS, in_microseconds, plain
from melonserve_client.errors import InvalidInputError
from melonserve_client.texts import HeldTexts

_KINDS = "Pass a list of dicts, a dict of columns, a pandas or polars DataFrame, or a file."
_NONE = type(None)


@dataclass(frozen=True)
class Column:
    """`values` is a numpy array of numbers, `HeldTexts`, or a list of plain cells."""

    name: str
    values: Any
    kind: Literal["numbers", "times", "text", "nested"]
    categorical: bool = False

    def cells(self) -> list[Any]:
        if isinstance(self.values, list):
            return self.values
        if isinstance(self.values, HeldTexts):
            return self.values.cells()
        listed: list[Any] = self.values.tolist()
        return listed if (abs(self.values) < EXACT_WHOLE_NUMBERS).all() else list(map(plain, listed))

    def part(self, start: int, stop: int) -> "Column":
        return replace(self, values=self.values[start:stop])


def records_of(data: Any) -> Sequence[Mapping[Any, Any]] | None:
    """The rows of data that comes row by row, and None for data that comes in columns."""
    if isinstance(data, Mapping):
        return None if data and all(map(_is_column, data.values())) else [data]
    if type(data).__name__ == "LazyFrame":
        raise InvalidInputError("invalid_rows", "A LazyFrame has no rows yet. Call its collect() first.")
    if hasattr(data, "columns") and (hasattr(data, "items") or hasattr(data, "iter_columns")):
        return None
    if hasattr(data, "iloc"):
        return [dict(data.items())]
    rows = list(data) if isinstance(data, Iterable) else [data]
    if foreign := [kind for kind in set(map(type, rows)) if not issubclass(kind, Mapping)]:
        raise InvalidInputError("invalid_rows", f"A row of type {foreign[0].__name__} has no column names. {_KINDS}")
    return rows


def columns_of_records(rows: Sequence[Mapping[Any, Any]]) -> list[Column]:
    """A name that a row lacks is a missing value."""
    return [column(name, [row.get(name) for row in rows]) for name in dict.fromkeys(chain.from_iterable(rows))]


def columns_of(data: Any) -> list[Column]:
    named = ((series.name, series) for series in data.iter_columns()) if hasattr(data, "iter_columns") else data.items()
    columns = [column(name, values) for name, values in named]
    if len(lengths := {len(each.values) for each in columns}) > 1:
        detail = f"The columns have from {min(lengths):,} to {max(lengths):,} values. Give each one for every row."
        raise InvalidInputError("invalid_rows", detail)
    return columns


def column(name: object, values: Any) -> Column:
    categorical = type(getattr(values, "dtype", None)).__name__.startswith(("Categorical", "Enum"))
    if (texts := HeldTexts.of(values)) is not None:
        return Column(str(name), texts, "text", categorical)
    values = _unwrapped(values)
    if type(values).__name__ == "ndarray" and values.ndim == 1:
        if values.dtype.kind == "f":
            return Column(str(name), values.astype("<f8", copy=False), "numbers")
        if values.dtype.kind in "iu":
            return Column(str(name), values, "numbers")
        values = in_microseconds(values)
    cells = values.tolist() if hasattr(values, "tolist") else list(values)
    given = kinds = set(map(type, cells)) - {_NONE}
    if not _are_plain(cells, kinds):
        cells = [cell if type(cell) is str else plain(cell) for cell in cells]
        kinds = set(map(type, cells)) - {_NONE}
    if kinds <= {int, float}:
        return Column(str(name), cells, "numbers", categorical)
    if list in kinds:
        return Column(str(name), cells, "nested")
    return Column(str(name), cells, "times" if all(issubclass(k, date | time) for k in given) else "text", categorical)


def _are_plain(cells: list[Any], kinds: set[type]) -> bool:
    """One sum finds any NaN, infinity or long number, several times faster than a look at each cell."""
    if kinds in ({int}, {float}):
        return bool(sum(map(abs, filter(None, cells))) <= EXACT_WHOLE_NUMBERS)
    return kinds <= {str, bool}


def as_json(columns: Sequence[Column]) -> bytes:
    rows = list(zip(*(each.cells() for each in columns), strict=True))
    return _dumped({"columns": [each.name for each in columns], "data": rows})


def records_as_json(rows: Sequence[Mapping[Any, Any]]) -> bytes:
    return _dumped({"rows": [{str(name): plain(value) for name, value in row.items()} for row in rows]})


def _dumped(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":"), check_circular=False).encode()


def _is_column(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | bytes | Mapping)


def _unwrapped(values: Any) -> Any:
    """A series as a numpy array where that changes no value. Whole numbers with gaps would become floats."""
    if hasattr(values, "iloc"):
        return values.to_numpy() if type(values.dtype).__module__.startswith("numpy") else values
    if not hasattr(values, "null_count"):
        return values
    if str(values.dtype).startswith(("Float", "Int", "UInt")) and not str(values.dtype).endswith("128"):
        # polars works without numpy.
        with suppress(ImportError):
            if values.dtype.is_float() or not values.null_count():
                return values.to_numpy()
    return values.to_list()
