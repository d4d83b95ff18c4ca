"""Reading xlsx."""

import io
import re
import zipfile

import fastexcel
import polars as pl

from ml.base.messages import InputError, advise, notice, quote, quote_some
from ml.table.cells.level_columns import as_text
from ml.table.cells.number_columns import beyond_doubt
from ml.table.formats.compression import check_unzipped
from ml.table.formats.layout import SAMPLE_ROWS, find_start
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import Cells, check_width, text_schema, without_empty_rows

_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?:[^<>]{0,200}?\s)?r=["']([A-Za-z]{1,3})(\d{1,9})["'][^<>]{0,200}(?<!/)>"""
)
# The library holds a sheet as a full grid, at about this many bytes a cell.
_GRID_BYTES = 32
_CELLS_AT_ONCE = 1_000_000
# Excel gives a time of day this date.
_NO_DATE = r"^(1899-12-3[01]|1904-01-01) (\d\d:\d\d:\d\d.*)$"


def read_workbook(data: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    _check_size(data, limits)
    book = fastexcel.read_excel(data)
    name, others = _choose_sheet(book, options.sheet)
    frame = _load(book, name, limits)
    frame = without_empty_rows(frame, [""] * frame.width)
    rows = frame.head(SAMPLE_ROWS).fill_null("").rows()
    start = find_start(rows, options.header)
    if others:
        message = f"Read the sheet {quote(name)}, the largest."
        advice = advise(f"For {quote_some(others)}, name it with sheet=.", sheet=others)
        start.notices.append(notice("other_sheets", message, count=len(others), advice=advice))
    names = list(rows[start.row]) if start.header else [""] * frame.width
    frames = frame[start.row + start.header :].iter_slices(max(_CELLS_AT_ONCE // frame.width, 1))
    return Cells(names, frames, {"format": "xlsx", "sheet": name, "header": start.header}, start.notices)


def _check_size(data: bytes, limits: ReadLimits) -> None:
    """One stray cell in a far corner would make the library fill all the memory there is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "unsupported_format", "The file is a zip archive, but no xlsx workbook. Send the table in it."
            )
        check_unzipped(sum(member.file_size for member in archive.infolist()), limits.unzipped_bytes)
        for member in archive.infolist():
            columns, last_row, tail = {b"A"}, 0, b""
            with archive.open(member) as file:
                while piece := file.read(1 << 18):
                    if found := _FILLED_CELL.findall(tail + piece):
                        letters, numbers = zip(*found, strict=True)
                        columns, last_row = columns.union(letters), max(last_row, *map(int, set(numbers)))
                    tail = piece[-500:]
            width = max(sum((letter & 31) * 26**power for power, letter in enumerate(name[::-1])) for name in columns)
            if width * last_row * _GRID_BYTES > 2 * limits.unzipped_bytes:
                detail = (
                    f"A sheet's cells reach to column {width:,} and row {last_row:,}, which is too large a grid. "
                    "Delete any stray cells far from the table, or save it as CSV."
                )
                raise InputError("body_too_large", detail)


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, list[str]]:
    """The sheet, and if it was a choice, the others that hold anything."""
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
        if wanted not in numbered:
            advice = advise(f"Use {quote_some(names)}.", sheet=names)
            raise InputError("unknown_sheet", f"The workbook has no sheet {quote(wanted)}.", advice=advice)
        return numbered[wanted], []
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    sizes = (
        {sheet.name: (sheet.visible == "visible", sheet.width * sheet.height) for sheet in sheets}
        if len(names) > 1
        else {}
    )
    name = max(sizes, key=sizes.__getitem__) if sizes else names[0]
    return name, [other for other, (_, size) in sizes.items() if size and other != name]


def _load(book: fastexcel.ExcelReader, name: str, limits: ReadLimits) -> pl.DataFrame:
    """As text, the library rounds numbers, so those are read a second time."""
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    check_width(sheet.width, limits)
    texts, numbers = sheet.to_polars(), book.load_sheet(name, header_row=None, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(as_text(number).zip_with(rounded, text).str.replace(_NO_DATE, "$2"))
    if any(column.str.contains(r"^[^a-zA-Z]*\d,\d[^a-zA-Z]*$").any() for column in columns):
        # Only cells that hold numbers have a truth value.
        typed = book.load_sheet(name, header_row=None, dtypes="boolean").to_polars()
        columns = [beyond_doubt(c).zip_with(flags.is_not_null(), c) for c, flags in zip(columns, typed, strict=True)]
    return pl.DataFrame(dict(zip(text_schema(len(columns)), columns, strict=True)))
