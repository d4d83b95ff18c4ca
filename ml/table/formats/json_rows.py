"""Reading a table from JSON or JSON Lines. Numbers stay text, so that 1.10 and a 20-digit id are kept as written."""

import json
import re
from collections.abc import Iterator, Sized
from itertools import chain
from typing import Any

import polars as pl

from ml.base.messages import Fault, InputError, advise, quote, row_error
from ml.table.cells.numbers import number_beyond_doubt
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import Cells, check_width, text_schema
from ml.table.formats.strict_json import unique_keys

_CELLS_AT_ONCE = 500_000
_MOST_ABSENT_CELLS = 50_000_000
_COMMA_NUMBER = re.compile(rb'"-?[\d.]+,\d+"')
_NOT_SPACE = re.compile(r"\S")
_SHAPES = 'Send a list of objects, {"rows": [objects]} or {"columns": [names], "data": [lists]}.'


def read_json(text: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    document, kind = _parse(text, options.decimal == ",")
    if isinstance(document, dict) and not document.keys() & {"rows", "data"}:
        values = list(document.values())
        if values and all(isinstance(cells, dict) and cells.keys() == values[0].keys() for cells in values):
            # As pandas writes a frame: each column maps the rows' labels to its cells.
            values = [[cells[label] for label in values[0]] for cells in values]
        by_column = (
            bool(values) and all(isinstance(cells, list) for cells in values) and len(set(map(len, values))) == 1
        )
        document = (
            {"columns": list(document), "data": list(map(list, zip(*values, strict=True)))} if by_column else [document]
        )
    match document:
        case {"columns": list(names), "data": list(rows)} if all(isinstance(name, str) for name in names):
            _require(rows, list, f"A row must be a list of {len(names)} values, one for each column.", len(names))
        case list(rows) | {"rows": list(rows)} | {"data": list(rows)}:
            _require(rows, dict, "A row must be an object of column names and values.")
            names = list(dict.fromkeys(chain.from_iterable(rows)))
            check_width(len(names), limits)
            if len(names) * len(rows) > len(text) + _MOST_ABSENT_CELLS:
                raise InputError("malformed_file", "The rows share almost no keys. Give every row the same columns.")
        case _:
            raise InputError("malformed_file", f"The JSON is not a table. {_SHAPES}")
    check_width(len(names), limits)
    _series(names, "the column names", 0)
    return Cells(names, _frames(names, rows), {"format": kind})


def _parse(text: bytes, decimal_comma: bool) -> tuple[Any, str]:
    # Beside text with decimal commas, a number's point must not be taken for a thousands mark.
    as_written = number_beyond_doubt if decimal_comma or _COMMA_NUMBER.search(text) else str
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=as_written, parse_constant=_constant, object_pairs_hook=unique_keys
    )
    try:
        source, position, documents = text.decode(), 0, []
        while start := _NOT_SPACE.search(source, position):
            document, position = decoder.raw_decode(source, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        detail = (
            f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}. "
            "Look there for a comment or a trailing comma, or send the whole file if it was cut off."
        )
        raise InputError("malformed_file", detail) from None
    except RecursionError:
        raise InputError("malformed_file", f"The JSON is nested too deeply. {_SHAPES}") from None
    except UnicodeDecodeError:
        advice = advise("Name its encoding with encoding=.", encoding=None)
        raise InputError("wrong_encoding", "The JSON is not valid UTF-8.", advice=advice) from None
    return (documents[0], "json") if len(documents) == 1 else (documents, "jsonl")


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name


def _require(rows: list[Any], kind: type[Sized], message: str, length: int | None = None) -> None:
    for index, row in enumerate(rows):
        if type(row) is not kind or (length is not None and len(row) != length):
            raise row_error("malformed_file", [Fault(row=index, message=message)])


def _frames(names: list[str], rows: list[Any]) -> Iterator[pl.DataFrame]:
    step = max(_CELLS_AT_ONCE // max(len(names), 1), 1)
    for start in range(0, len(rows), step):
        piece = rows[start : start + step]
        columns = (
            [[row.get(name) for row in piece] for name in names] if type(piece[0]) is dict else zip(*piece, strict=True)
        )
        series = [_series(list(cells), name, start) for name, cells in zip(names, columns, strict=True)]
        yield pl.DataFrame(dict(zip(text_schema(len(names)), series, strict=True)))


def _series(cells: list[Any], name: str, first_row: int) -> pl.Series:
    if not set(map(type, cells)) <= {str, type(None)}:
        for index, cell in enumerate(cells):
            if isinstance(cell, list | dict):
                message = "A cell must be a number, text, a boolean or null. Flatten lists and objects into columns."
                raise row_error("malformed_file", [Fault(row=first_row + index, column=name, message=message)])
        cells = [str(cell).lower() if isinstance(cell, bool) else cell for cell in cells]
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:
        raise InputError(
            "malformed_file", f"Half of a surrogate pair stands in {quote(name)}. Send valid Unicode."
        ) from None
