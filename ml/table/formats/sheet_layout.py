"""What has to be read from a zipped workbook's own XML, because its library does not tell it, or not in time."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

from ml.base.messages import InputError
from ml.table.formats.options import ReadLimits
from ml.table.formats.raw import overlapping_pieces

# The first and the last cell, each as a row and a column from 0.
Area = tuple[tuple[int, int], tuple[int, int]]

# The library holds a sheet as a full grid, at about this many bytes a cell.
_GRID_BYTES = 32
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?:[^<>]{0,200}?\s)?r=["']([A-Za-z]{1,3})(\d{1,9})["'][^<>]{0,200}(?<!/)>"""
)
_LONGER_ADDRESS = rb"""r=["'](?=[A-Za-z]{%d}|[A-Za-z]++\d{%d})([A-Za-z]{1,3})(\d{1,9})["']"""
_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "
_VALUE_TYPE = "urn:oasis:names:tc:opendocument:xmlns:office:1.0 value-type"
# Longer than any tag that is searched for.
_OVERLAP = 500


def has_a_password() -> InputError:
    return InputError("unsupported_format", "The workbook has a password. Save it without one.")


def _fits(rows: int, columns: int, limits: ReadLimits) -> bool:
    return rows * columns * _GRID_BYTES <= 2 * limits.unzipped_bytes


def _check_grid(rows: int, columns: int, limits: ReadLimits) -> None:
    """One stray cell in a far corner would make the library fill all the memory there is."""
    if not _fits(rows, columns, limits):
        detail = (
            f"A sheet's cells reach to column {columns:,} and row {rows:,}, which is too large a grid. "
            "Delete any stray cells far from the table, or save it as CSV."
        )
        raise InputError("body_too_large", detail)


def check_xlsx(file: IO[bytes], limits: ReadLimits) -> None:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not _fits(*_rough_reach(_pieces(archive, member)), limits):
                _check_grid(*_reach(_pieces(archive, member)), limits)


def _rough_reach(pieces: Iterator[bytes]) -> tuple[int, int]:
    """No less than `_reach`, and far quicker: it goes by the longest letters and digits in any cell's address."""
    letters, digits = 1, 1
    for piece in pieces:
        at = 0
        while longer := re.compile(_LONGER_ADDRESS % (letters + 1, digits + 1)).search(piece, at):
            letters, digits, at = max(letters, len(longer[1])), max(digits, len(longer[2])), longer.end()
    return 10**digits, _column_number(b"Z" * letters)


def _reach(pieces: Iterator[bytes]) -> tuple[int, int]:
    """The last row and column that have a value."""
    columns, last_row = {b"A"}, 0
    for piece in pieces:
        if found := _FILLED_CELL.findall(piece):
            letters, numbers = zip(*found, strict=True)
            columns, last_row = columns.union(letters), max(last_row, *map(int, set(numbers)))
    return last_row, max(map(_column_number, columns))


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(member) as file:
        yield from overlapping_pieces(file, _OVERLAP)


def survey_ods(file: IO[bytes], limits: ReadLimits) -> dict[str, list[Area]]:
    """Each sheet's merged areas. It also checks their grids, since one cell may stand for any number."""
    survey, parser = _OdsSurvey(limits), expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = survey.meet
    with zipfile.ZipFile(file) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise has_a_password()
        with archive.open("content.xml") as content:
            parser.ParseFile(content)
    return survey.merged


class _OdsSurvey:
    def __init__(self, limits: ReadLimits) -> None:
        self.merged: dict[str, list[Area]] = {}
        self._limits, self._areas = limits, list[Area]()
        self._row = self._next_row = self._column = self._width = 0

    def meet(self, tag: str, attributes: dict[str, str]) -> None:
        def number(name: str) -> int:
            return int(attributes.get(f"{_TABLE}number-{name}", 1))

        name = tag.removeprefix(_TABLE)
        if name == "table":
            self._areas = self.merged[attributes.get(f"{_TABLE}name", "")] = []
            self._next_row = self._width = 0
        elif name == "table-row":
            self._row, self._next_row, self._column = self._next_row, self._next_row + number("rows-repeated"), 0
        elif name in ("table-cell", "covered-table-cell"):
            column, self._column = self._column, self._column + number("columns-repeated")
            if _VALUE_TYPE in attributes:
                self._width = max(self._width, self._column)
                _check_grid(self._next_row, self._width, self._limits)
                last = (self._row + number("rows-spanned") - 1, column + number("columns-spanned") - 1)
                if last != (self._row, column):
                    self._areas.append(((self._row, column), last))
