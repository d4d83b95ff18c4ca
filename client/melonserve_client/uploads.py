"""Rows in memory as a file to upload: Arrow, or without that extra JSON that is read the same."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from melonserve_client.arrow import as_arrow, can_be_arrow
from melonserve_client.cells import EXACT_WHOLE_NUMBERS
from melonserve_client.errors import InvalidInputError
from melonserve_client.shapes import ReadOptions
from melonserve_client.tables import Column, as_json, columns_of, columns_of_records, records_of

_COMMA_IN_NUMBER = re.compile(r"\d,\d")


def as_file(data: Any, read: ReadOptions) -> tuple[bytes, ReadOptions]:
    """The file, and the options to read it with."""
    records = records_of(data)
    columns = columns_of(data) if records is None else columns_of_records(records)
    for column in columns:
        if column.kind == "nested":
            detail = f"The column {column.name!r} holds lists, dicts or bytes. Flatten it, or leave it out."
            raise InvalidInputError("invalid_rows", detail)
    otherwise = [*read.get("numeric", ()), *read.get("text", ())]
    declared = [column.name for column in columns if column.categorical and column.name not in otherwise]
    read = read | {"categorical": list(dict.fromkeys([*read.get("categorical", ()), *declared]))}
    # It is meant for a file of the caller's, such as the validation rows of the same call.
    read.pop("encoding", None)
    return as_arrow(columns) if can_be_arrow(columns) else _as_json_file(columns, read), read


def _as_json_file(columns: Sequence[Column], read: ReadOptions) -> bytes:
    """The server takes a JSON file's numbers as they are written, and weighs their points against commas in text."""
    commas = read.get("decimal") == "," or any(map(_has_comma_in_number, columns))
    written = []
    for column in columns:
        if column.kind == "numbers":
            spell = _without_point if commas and column.name not in read["categorical"] else float
            cells = [_whole_or(spell, cell) if type(cell) is float else cell for cell in column.cells()]
            column = replace(column, values=cells)
        written.append(column)
    return as_json(written)


def _has_comma_in_number(column: Column) -> bool:
    return column.kind == "text" and any(type(cell) is str and _COMMA_IN_NUMBER.search(cell) for cell in column.cells())


def _whole_or(spell: Callable[[float], object], number: float) -> object:
    """As a category, 1.0 must be 1."""
    return int(number) if number.is_integer() and abs(number) <= EXACT_WHOLE_NUMBERS else spell(number)


def _without_point(number: float) -> str:
    """1.234 as 1234e-3, which cannot be taken for a thousand and more."""
    mantissa, _, exponent = repr(number).partition("e")
    whole, _, fraction = mantissa.partition(".")
    return f"{int(whole + fraction)}e{int(exponent or 0) - len(fraction)}"
