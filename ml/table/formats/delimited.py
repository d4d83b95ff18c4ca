"""Reading CSV and its relatives, from UTF-8."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice, pairwise
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from ml.base.arrays import Codes, Records
from ml.base.counting import count_byte
from ml.base.messages import advise
from ml.base.threads import ahead
from ml.base.wide_reads import padded
from ml.table.cells.blocks import Block, block_of_texts, scan
from ml.table.cells.forms import BARE_NA, END
from ml.table.formats.dialect import find_delimiter, quotes_all_text
from ml.table.formats.layout import SAMPLE_ROWS, find_start, first_rows, is_blank
from ml.table.formats.options import FileOptions
from ml.table.formats.raw import LITTER, PIECE_BYTES, Cells, Request, block_rows, check_width, peek
from ml.table.formats.row_reader import LONGEST_LINE, RowReader
from ml.table.formats.splitting import IRREGULAR, split_rows
from ml.table.formats.text import END_OF_TEXT

_SEP_LINE = re.compile(rb'"?sep=([^"\r\n\x80-\xff])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_LARGEST_PIECE = 16 << 20
# A piece may have so many times the rows that were expected of it. With more, it is read row by row.
_SPARE_ROWS = 2


class _Sampled(NamedTuple):
    """One of the first rows that are not blank."""

    cells: list[str]
    text: str
    number: int
    start: int
    end: int


def read_delimited(file: IO[bytes], request: Request) -> Cells[Block]:
    options = request.options
    sep_line = _SEP_LINE.match(peek(file, 1000))
    start = file.seek(file.tell() + (sep_line.end() if sep_line else 0))
    delimiter = options.delimiter or (sep_line[1].decode() if sep_line else find_delimiter(_first_lines(file, options)))
    reader = RowReader(file, delimiter, start, _end_of_text(file, start))
    sample = list(first_rows(_filled_rows(reader, request), SAMPLE_ROWS, lambda row: len(row.cells)))
    found = find_start([row.cells for row in sample], options.header, skips_titles=options.first_row is None)
    first, *others = sample[found.row :]
    names, needed = _names(first, others, delimiter) if found.header else ([""] * len(first.cells), len(first.cells))
    reader.position = first.end if found.header else first.start
    reader.number = first.number - (not found.header)
    body = _Body(reader, len(names), needed, options.last_row)
    body.learn_from([first, *others], found.header)
    reading = {"format": "csv", "delimiter": delimiter, "header": found.header}
    first_number = None if body.is_double_spaced else reader.number + 1
    return Cells(names, body.blocks(), reading, found.notices, first_number=first_number)


def _first_lines(file: IO[bytes], options: FileOptions) -> str:
    """Of the table, as far as the options say where that is."""
    start, skipped = file.tell(), (options.first_row or 1) - 1
    for _ in islice(iter(lambda: file.readline(LONGEST_LINE), b""), skipped):
        pass
    wanted = min(4 * SAMPLE_ROWS, (options.last_row or 1 << 30) - skipped)
    lines = peek(file).split(b"\n", wanted)[:wanted]
    file.seek(start)
    return b"\n".join(lines).decode(errors="ignore")


def _end_of_text(file: IO[bytes], start: int) -> int:
    end = file.seek(0, os.SEEK_END)
    file.seek(max(end - 1, start))
    return end - (file.read(1) == END_OF_TEXT)


def _filled_rows(reader: RowReader, request: Request) -> Iterator[_Sampled]:
    for row in reader.rows(request.options.last_row):
        if reader.number >= (request.options.first_row or 1) and not is_blank(row):
            check_width(len(row), request.limits)
            yield _Sampled(row, reader.text, reader.number, reader.row_start, reader.position)


def _names(header: _Sampled, others: list[_Sampled], delimiter: str) -> tuple[list[str], int]:
    """Also how many cells a row needs. It may lack those that only the header's trailing separators call for."""
    names = header.cells
    from_r = delimiter in " \t" or header.text.startswith('"')
    if from_r and others and all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in others):
        # R's write.table gives the column of row names no name.
        names = ["row", *names]
    return names, max(place + 1 for place, cell in enumerate(names) if cell.strip(LITTER))


class _Body:
    """The rows below the header. Regular pieces go to the kernels, side by side, and any other to `RowReader`."""

    def __init__(self, reader: RowReader, width: int, needed: int, last_number: int | None) -> None:
        self._reader, self._width, self._needed, self._last_number = reader, width, needed, last_number
        self._rows_at_once, self._row_bytes = block_rows(width), 1.0
        self.is_double_spaced = self._quotes_text = False
        # In a single column an empty line is a missing value, even at the end.
        if width > 1:
            reader.end = self._end_of_last_row()

    def learn_from(self, sample: list[_Sampled], has_header: bool) -> None:
        header, rows = sample[0].text * has_header, sample[has_header:]
        text = "".join(row.text for row in rows)
        self._row_bytes = len(text) / max(len(rows), 1)
        self._quotes_text = quotes_all_text(header, text, self._reader.delimiter)
        steps = {after.number - before.number for before, after in pairwise(sample)}
        self.is_double_spaced = self._width > 1 and len(sample) > 2 and steps == {2}

    def blocks(self) -> Iterator[Block]:
        reader = self._reader
        while reader.position < reader.end and reader.number != self._last_number:
            if reader.delimiter != " " and not self.is_double_spaced:
                yield from self._regular_blocks()
            if reader.position < reader.end and len(block := self._irregular_block()):
                yield block

    def _end_of_last_row(self) -> int:
        file, start, end = self._reader.file, self._reader.position, self._reader.end
        while end > start:
            tail_start = file.seek(max(end - PIECE_BYTES, start))
            tail = file.read(end - tail_start)
            if filled := len(tail.rstrip(b"\r\n " if self._reader.delimiter != " " else b"\r\n")):
                return tail_start + filled + len(re.split(rb"[\r\n]", tail[filled:], maxsplit=1)[0])
            end = tail_start
        return start

    def _regular_blocks(self) -> Iterator[Block]:
        """Up to the first piece that is not."""
        reader = self._reader
        is_long = reader.end - reader.position > PIECE_BYTES
        with closing(ahead(self._parse, self._pieces(), is_long)) as parsed:
            for size, block in parsed:
                if block is None or (self._last_number and reader.number + len(block) > self._last_number):
                    return
                reader.position, reader.number = reader.position + size, reader.number + len(block)
                yield block

    def _pieces(self) -> Iterator[bytearray]:
        """Each ends with a line, and if its quotes are in pairs, with a row."""
        file, position, end = self._reader.file, self._reader.position, self._reader.end
        size = min(int(self._rows_at_once * self._row_bytes) + 1, _LARGEST_PIECE)
        while position < end:
            file.seek(position)
            piece = bytearray(min(size, end - position))
            file.readinto(piece)  # type: ignore[attr-defined]
            quotes = count_byte(piece, b'"') if b'"' in piece else 0
            limit = min(end - position, len(piece) + LONGEST_LINE)
            while len(piece) < limit:
                # A quote that stays open for longer than any cell may be is only text.
                is_in_quotes = quotes % 2 and len(piece) < size + PIECE_BYTES
                if piece.endswith(b"\n") and not is_in_quotes:
                    break
                piece += (line := file.readline(limit - len(piece)))
                quotes += line.count(b'"')
            if (position := position + len(piece)) < end and not piece.endswith(b"\n"):
                return
            yield piece

    def _parse(self, piece: bytearray) -> tuple[int, Block | None]:
        size = len(piece)
        if not _is_utf8(piece):
            return size, None
        piece += b"" if piece.endswith(b"\n") else b"\n"
        text = padded(piece)
        room = min(len(text) // self._width, _SPARE_ROWS * self._rows_at_once)
        starts, ends = np.empty((2, room, self._width), np.int32)
        rows = split_rows(text, ord(self._reader.delimiter), starts, ends)
        if rows == IRREGULAR:
            return size, None
        block = scan(text, starts[:rows], ends[:rows])
        if self._quotes_text:
            _mark_bare_na(block, text, starts[:rows])
        return size, block

    def _irregular_block(self) -> Block:
        reader, start = self._reader, self._reader.position
        rows, bare = list[list[str]](), list[tuple[int, int]]()
        for row in reader.rows(self._last_number):
            if not (self.is_double_spaced and len(row) < 2 and is_blank(row)):
                if self._quotes_text and "NA" in row:
                    bare += [(place, len(rows)) for place in reader.bare_na(row) if place < self._width]
                rows.append(row if len(row) == self._width else self._fit(row))
            if len(rows) == self._rows_at_once or reader.position - start > _LARGEST_PIECE:
                break
        self._row_bytes = (reader.position - start) / max(len(rows), 1)
        block = block_of_texts(pl.Series(list(chain.from_iterable(rows)), dtype=pl.String), self._width)
        if bare:
            block.forms[tuple(np.transpose(bare))] = BARE_NA
        return block

    def _fit(self, row: list[str]) -> list[str]:
        reader, width = self._reader, self._width
        if len(row) < self._needed and not is_blank(row):
            last = reader.number - 1
            raise reader.fault(
                f"has {len(row)} of the header's {self._needed} cells. Add the others (empty ones will do), "
                "or send the whole file if it was cut off.",
                advise(f"If notes begin there, set last_row={last}.", last_row=last),
            )
        if not is_blank(row[width:]):
            raise reader.fault(
                f"has {len(row)} cells, but the header has {width}, so its values may be shifted. "
                f"Put quotes around cells that hold {reader.delimiter!r}, or name every column.",
                advise("If another character separates the cells, set delimiter.", delimiter=None),
            )
        return row[:width] + [""] * (width - len(row))


def _is_utf8(piece: bytearray) -> bool:
    try:
        return piece.isascii() or bool(piece.decode())
    except UnicodeDecodeError:
        return False


def _mark_bare_na(block: Block, text: Records, starts: Codes) -> None:
    for position, spellings in enumerate(block.spellings):
        if (at := (END + spellings).find(END + b"NA" + END)) >= 0:
            is_na = block.chunk(position).rows_with_code(spellings.count(END, 0, at))
            block.forms[position, is_na & (text[starts[:, position] - 1] != ord('"'))] = BARE_NA
