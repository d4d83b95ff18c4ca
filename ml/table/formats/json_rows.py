"""Reading a table from JSON or JSON Lines. Numbers stay text, so that 1.10 and a 20-digit id are kept as written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from ml.base.messages import Fault, InputError, Notice, advise, notice, quote, row_error
from ml.base.spool import Span, Spool
from ml.table.cells.numbers import number_beyond_doubt
from ml.table.formats.json_stream import JsonStream
from ml.table.formats.layout import SAMPLE_ROWS, find_start
from ml.table.formats.raw import Cells, Request, block_rows, check_width, overlapping_pieces

_MOST_ABSENT_CELLS = 50_000_000
_COMMA_NUMBER = re.compile(rb'"-?[\d.]+,\d+"')
_LONGEST_NUMBER = 50
# What pandas labels rows with, unless it is told otherwise: their numbers, or times.
_ROW_LABEL = re.compile(r"-?\d+(\.\d+)?|\d{4}-\d\d-\d\d.*")
_NAMES = "the column names"
_SHAPES = 'Send a list of objects, {"rows": [objects]} or {"columns": [names], "data": [lists]}.'


def read_frames(kind: str, file: IO[bytes], request: Request) -> Cells[pl.DataFrame]:
    return read_json(file, request)


def read_json(file: IO[bytes], request: Request) -> Cells[pl.DataFrame]:
    """A list of objects and JSON Lines are read a piece at a time. The other shapes are one value each."""
    # Beside text with decimal commas, a number's point must not be taken for a thousands mark.
    has_commas = request.options.decimal == "," or _has_comma_numbers(file)
    stream = JsonStream(file, number_beyond_doubt if has_commas else str)
    if stream.next_mark() == "[":
        return _from_list(stream.items(), request)
    document = stream.value()
    if stream.next_mark():
        return _from_objects(chain([document], stream.values()), request, "jsonl")
    match document:
        case {"columns": list(names), "data": list(rows)} if all(isinstance(name, str) for name in names):
            return _from_lists(names, iter(rows), request)
        case {"schema": {"fields": list(fields)} as schema, "data": list(rows)}:
            return _from_table(fields, schema.get("primaryKey"), rows, request)
        case {"rows": list(rows)} | {"data": list(rows)} if not rows or isinstance(rows[0], dict | list):
            return _from_objects(rows, request)
    return _from_object(document, request)


def _has_comma_numbers(file: IO[bytes]) -> bool:
    start = file.tell()
    found = any(map(_COMMA_NUMBER.search, overlapping_pieces(file, _LONGEST_NUMBER)))
    file.seek(start)
    return found


def _from_list(items: Iterator[Any], request: Request) -> Cells[pl.DataFrame]:
    """Of objects, or of lists whose first may be a header."""
    first = list(islice(items, SAMPLE_ROWS))
    if not first or not all(type(row) is list for row in first):
        return _from_objects(chain(first, items), request)
    check_width(max(map(len, first)), request.limits)
    # A nested cell is refused later, when its column has a name.
    flat_rows = ([None if isinstance(cell, list | dict) else cell for cell in row] for row in first)
    sample = [_texts(row, "a row") for row in flat_rows]
    start = find_start(sample, request.options.header, skips_titles=False)
    names = _texts(first[0], _NAMES) if start.header else [""] * len(first[0])
    cells = _from_lists(names, chain(first[start.header :], items), request)
    cells.notices, cells.reading["header"] = start.notices, start.header
    return cells


def _from_object(document: Any, request: Request) -> Cells[pl.DataFrame]:
    """Of columns, of rows by their labels, or of one row's cells."""
    if not isinstance(document, dict):
        raise InputError("malformed_file", f"The JSON is not a table. {_SHAPES}")
    values = list(document.values())
    if values and all(isinstance(cells, list) for cells in values) and len(set(map(len, values))) == 1:
        return _from_lists(list(document), map(list, zip(*values, strict=True)), request)
    if not values or not all(isinstance(cells, dict) for cells in values):
        return _from_objects([document], request)
    inner = list(dict.fromkeys(chain.from_iterable(values)))
    orient, notices = _orient(list(document), inner, request)
    by_label = ({name: cells[label] for name, cells in document.items() if label in cells} for label in inner)
    _check_density(len(inner) * len(values), sum(map(len, values)))
    cells = _from_objects(values if orient == "index" else by_label, request)
    cells.notices, cells.reading["orient"] = notices, orient
    return cells


def _orient(outer: list[str], inner: list[str], request: Request) -> tuple[str, list[Notice]]:
    """Pandas writes objects of objects either way round. The names of columns are those that look least like labels."""
    if request.options.orient:
        return request.options.orient, []

    def has_known_name(keys: list[str]) -> bool:
        return not request.types.keys().isdisjoint(keys)

    def has_any_name(keys: list[str]) -> bool:
        return not all(map(_ROW_LABEL.fullmatch, keys))

    for are_names in (has_known_name, has_any_name):
        if are_names(outer) != are_names(inner):
            return "columns" if are_names(outer) else "index", []
    message = f"The JSON's outer names, such as {quote(outer[0])}, were taken for those of columns."
    advice = advise("If they label rows, set orient=index.", orient="index")
    return "columns", [notice("json_orient", message, advice=advice)]


def _from_table(fields: list[Any], key: Any, rows: list[Any], request: Request) -> Cells[pl.DataFrame]:
    """Pandas's orient `table`, which declares categories, and adds a column for labels of rows that have no name."""
    if key == ["index"]:
        for row in rows:
            if type(row) is dict:
                row.pop("index", None)
    cells = _from_objects(rows, request)
    declared = [field.get("name") for field in fields if type(field) is dict and "ordered" in field]
    cells.categorical = {position for position, name in enumerate(cells.names) if name in declared}
    return cells


def _from_lists(names: list[str], rows: Iterator[Any], request: Request) -> Cells[pl.DataFrame]:
    check_width(len(names), request.limits)
    _require_unicode(names)

    def frames() -> Iterator[pl.DataFrame]:
        first_row = 0
        while piece := list(islice(rows, block_rows(len(names)))):
            for index, row in enumerate(piece, first_row):
                if type(row) is not list or len(row) != len(names):
                    raise _bad_row(index, f"A row must be a list of {len(names)} values, one for each column.")
            yield _frame(names, zip(*piece, strict=True), first_row)
            first_row += len(piece)

    return Cells(names, frames(), {"format": "json"})


def _from_objects(rows: Iterable[Any], request: Request, kind: str = "json") -> Cells[pl.DataFrame]:
    """The last row may bring a new name, so the frames wait on disk until all the names are known."""
    names, spool, spans = dict[str, None](), Spool(), list[tuple[int, Span]]()
    piece, first_row, given = list[dict[str, Any]](), 0, 0

    def put_aside() -> None:
        nonlocal piece, first_row
        _check_density(len(names) * (first_row + len(piece)), given)
        frame = _frame(list(names), ([row.get(name) for row in piece] for name in names), first_row)
        spans.append((len(piece), spool.add(frame.write_ipc_stream(None).getvalue())))
        piece, first_row = [], first_row + len(piece)

    step = block_rows(1)
    for row in rows:
        if type(row) is not dict:
            raise _bad_row(first_row + len(piece), "A row must be an object of column names and values.")
        if not row.keys() <= names.keys():
            if len(piece) >= block_rows(len(names) + len(row)):
                put_aside()
            names |= dict.fromkeys(row)
            check_width(len(names), request.limits)
            step = block_rows(len(names))
        piece.append(row)
        given += len(row)
        if len(piece) >= step:
            put_aside()
    put_aside()
    _require_unicode(list(names))
    frames = (_widened(pl.read_ipc_stream(spool.read(*span)), count, len(names)) for count, span in spans)
    return Cells(list(names), frames, {"format": kind})


def _widened(frame: pl.DataFrame, rows: int, width: int) -> pl.DataFrame:
    if frame.width == width:
        return frame
    gaps = pl.repeat(None, rows, dtype=pl.String, eager=True)
    return pl.DataFrame([*frame, *(gaps.alias(str(position)) for position in range(frame.width, width))])


def _check_density(cells: int, given: int) -> None:
    if cells > 10 * given + _MOST_ABSENT_CELLS:
        raise InputError("malformed_file", "The rows share almost no keys. Give every row the same columns.")


def _bad_row(row: int, message: str) -> InputError:
    return row_error("malformed_file", [Fault(row=row, message=message)])


def _frame(names: Sequence[str], columns: Iterable[Sequence[Any]], first_row: int) -> pl.DataFrame:
    named = enumerate(zip(names, columns, strict=True))
    return pl.DataFrame({str(position): _series(cells, name, first_row) for position, (name, cells) in named})


def _texts(cells: Sequence[Any], name: str) -> list[str]:
    return _series(cells, name, 0).fill_null("").to_list()


def _require_unicode(names: list[str]) -> None:
    _series(names, _NAMES, 0)


def _series(cells: Sequence[Any], name: str, first_row: int) -> pl.Series:
    if not set(map(type, cells)) <= {str, type(None)}:
        for index, cell in enumerate(cells):
            if isinstance(cell, list | dict):
                message = "A cell must be a number, text, a boolean or null. Flatten lists and objects into columns."
                raise row_error(
                    "malformed_file", [Fault(row=first_row + index, column=_printable(name), message=message)]
                )
        cells = [str(cell).lower() if isinstance(cell, bool) else cell for cell in cells]
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:
        detail = f"Half of a surrogate pair stands in {quote(name)}. Send valid Unicode."
        raise InputError("malformed_file", detail) from None


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
