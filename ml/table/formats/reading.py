"""The one reader of files: it tells the format by the content."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import IO, Any

import polars as pl

from ml.base.messages import InputError
from ml.base.spool import scratch_file
from ml.table.cells.blocks import Block, block_of
from ml.table.cells.levels import tidy
from ml.table.formats import compression, text
from ml.table.formats.arff import ARFF_START, read_arff
from ml.table.formats.delimited import read_delimited
from ml.table.formats.empty_rows import Stretch, is_grid, stretches
from ml.table.formats.isolated import read_isolated
from ml.table.formats.json_rows import read_json
from ml.table.formats.raw import LITTER, Cells, Request, peek
from ml.table.formats.totals import without_totals

_BINARY_STARTS = {
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "xls": rb"\xd0\xcf\x11\xe0",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0",
    "spss": rb"\$FL[23]@\(#\)",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_BINARY_START = re.compile(b"|".join(b"(?P<%s>%s)" % (kind.encode(), start) for kind, start in _BINARY_STARTS.items()))
# A whole file also ends with its mark. The second is that of an encrypted one.
_PARQUET_MARKS = (b"PAR1", b"PARE")
# What tells a zip that is a workbook.
_WORKBOOK_MEMBERS = {"xl/workbook.xml": "xlsx", "content.xml": "ods"}
# SAS keeps its value labels in a file of their own.
_CATALOG = ".sas7bcat"
_JSON_START = re.compile(rb'\s*+(//[^\n]*+\s*+)*+(\{\s*["}]|\[\s*([\[{\]"\d]|$))')
_CODE_FENCE = re.compile(rb"\s*+```\w*\r?\n(.*\n)```\s*$", re.DOTALL)
# Python's parser keeps the GIL throughout, so more JSON than this would stall predictions.
_INLINE_JSON = 1 << 20


@contextmanager
def read_cells(file: IO[bytes], request: Request) -> Iterator[Cells[Block]]:
    """Its blocks are read as they are asked for, so memory does not grow with the file."""
    with ExitStack() as stack:
        cells = _Opener(request, stack).open(file)
        cells.names = [tidy(name) if name.strip(LITTER) else "" for name in cells.names]
        options = request.options
        if not is_grid(cells.reading["format"]) and (options.first_row or options.last_row):
            detail = f"A file in the format {cells.reading['format']} holds its table and nothing around it."
            raise InputError("invalid_options", f"{detail} Leave out first_row and last_row.")
        yield cells


def filled_rows(cells: Cells[Block], totals: str | None) -> Iterator[Stretch]:
    """The rows of the table itself: not the empty ones, nor a last one of totals."""
    filled = stretches(cells.pieces, cells.names)
    return without_totals(filled, totals, cells.notices) if totals or is_grid(cells.reading["format"]) else filled


class _Opener:
    """The stack holds the files that are made on the way, such as an unzipped copy."""

    def __init__(self, request: Request, stack: ExitStack) -> None:
        self._request, self._stack, self._limit = request, stack, request.limits.unzipped_bytes
        self._catalog: IO[bytes] | None = None

    def open(self, file: IO[bytes]) -> Cells[Block]:
        file.seek(0)
        wrappers = {"gzip": peek(file, 2) == compression.GZIP}
        if wrappers["gzip"]:
            compression.gunzip_into(unzipped := self._scratch(), file, self._limit)
            file = unzipped
        if (kind := self._kind_of(file)) == "zip":
            file, wrappers["zip"] = self._table_in(file), True
            kind = self._kind_of(file)
        if kind == "zip":
            raise InputError("unsupported_format", "The zip holds another zip. Send the table in that one.")
        cells = self._isolated(kind, file) if kind else self._text(file)
        cells.reading |= wrappers
        return cells

    def _scratch(self) -> IO[bytes]:
        return self._stack.enter_context(scratch_file())

    def _kind_of(self, file: IO[bytes]) -> str | None:
        """None for text."""
        file.seek(0)
        head = peek(file, 32)
        if head[:4] in _PARQUET_MARKS and _last_bytes(file, 4) == head[:4]:
            return "parquet"
        if not head.startswith(compression.ZIP):
            found = _BINARY_START.match(head)
            return found.lastgroup if found else None
        with compression.opened_zip(file, self._limit) as archive:
            kinds = [_WORKBOOK_MEMBERS[name] for name in archive.namelist() if name in _WORKBOOK_MEMBERS]
            if "xl/workbook.bin" in archive.namelist():
                raise InputError("unsupported_format", "The workbook is in the binary format xlsb. Save it as xlsx.")
        file.seek(0)
        return kinds[0] if kinds else "zip"

    def _table_in(self, file: IO[bytes]) -> IO[bytes]:
        with compression.opened_zip(file, self._limit) as archive:
            member = compression.only_table(archive, beside=_CATALOG)
            compression.unzip_into(table := self._scratch(), archive, member, self._limit)
            if catalogs := [other for other in archive.infolist() if other.filename.lower().endswith(_CATALOG)]:
                self._catalog = self._scratch()
                compression.unzip_into(
                    self._catalog, archive, max(catalogs, key=lambda one: one.file_size), self._limit
                )
                self._catalog.seek(0)
        return table

    def _isolated(self, kind: str, file: IO[bytes]) -> Cells[Block]:
        cells = read_isolated(kind, file, self._catalog, self._request)
        self._stack.enter_context(closing(cells.pieces))  # type: ignore[type-var]
        return _in_blocks(cells)

    def _text(self, file: IO[bytes]) -> Cells[Block]:
        encoding, notices = text.find_encoding(file, self._request)
        if text.needs_rewriting(file, encoding):
            text.rewrite(rewritten := self._scratch(), file, encoding)
            file = rewritten
        file.seek(0)
        file.seek(len(codecs.BOM_UTF8) if peek(file, 3) == codecs.BOM_UTF8 else 0)
        if peek(file, 100).lstrip().startswith(b"```") and (fenced := _CODE_FENCE.match(peek(file, -1))):
            file = io.BytesIO(fenced[1])
        head = peek(file)
        if _JSON_START.match(head):
            is_small = len(head) < _INLINE_JSON
            cells = _in_blocks(read_json(file, self._request)) if is_small else self._isolated("json", file)
        elif ARFF_START.match(head):
            cells = read_arff(file, self._request.limits)
        else:
            cells = read_delimited(file, self._request)
        cells.reading["encoding"] = encoding
        cells.notices[:0] = notices
        return cells


def _last_bytes(file: IO[bytes], count: int) -> bytes:
    file.seek(-count, io.SEEK_END)
    tail = file.read()
    file.seek(0)
    return tail


def _in_blocks(cells: Cells[pl.DataFrame]) -> Cells[Block]:
    untyped: Cells[Any] = cells
    return replace(untyped, pieces=(block_of(frame) for frame in cells.pieces if len(frame)))
