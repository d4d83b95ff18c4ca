"""Reading CSV and its relatives, from UTF-8 bytes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from ml.base.messages import Advice, Fault, InputError, advise, with_advice
from ml.table.formats.layout import SAMPLE_ROWS, find_start, is_blank
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import LITTER, NAME_THE_ENCODING, Cells, check_width, text_schema

_DELIMITERS = ("\t", ";", "|", ",")
_SAMPLE_BYTES = 1 << 20
_PIECE_BYTES = 8 << 20
_LONGEST_CELL = 1 << 20
_SEP_LINE = re.compile(rb'"?sep=([^"\r\n\x80-\xff])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_LONE_NUMBER = re.compile(r"\s*(-?[\d.]+(,\d+)?|NA)\s*")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

csv.field_size_limit(_LONGEST_CELL)


def read_delimited(text: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    if b"\n" not in text[:_SAMPLE_BYTES].rstrip():
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    sep_line = _SEP_LINE.match(text)
    delimiter = options.delimiter or (sep_line[1].decode() if sep_line else _find_delimiter(text[:_SAMPLE_BYTES]))
    reader = RowReader(text, delimiter, sep_line.end() if sep_line else 0)
    rows, spans = [], []
    for row in reader.rows(len(text)):
        if not is_blank(row):
            check_width(len(row), limits)
            rows.append(row)
            spans.append((reader.row_start, reader.position))
        if len(rows) == SAMPLE_ROWS:
            break
    start = find_start(rows, options.header)
    reader.position = spans[start.row][start.header]
    first = rows[start.row]
    others = rows[start.row + 1 :]
    from_r = delimiter in " \t" or text.startswith(b'"', spans[start.row][0])
    lacks_a_name = bool(others) and all(len(row) == len(first) + 1 and row[-1] for row in others)
    if start.header and from_r and lacks_a_name:
        # R's write.table gives the column of row names no name.
        first = ["row", *first]
    names, needed = [""] * len(first), len(first)
    if start.header:
        # Rows may lack the cells that only a header's trailing separators call for.
        names, needed = first, max(place + 1 for place, cell in enumerate(first) if cell.strip(LITTER))
    reading = {"format": "csv", "delimiter": delimiter, "header": start.header}
    return Cells(names, reader.frames(len(names), needed), reading, start.notices)


def _find_delimiter(data: bytes) -> str:
    """The delimiter that gives the most rows the same number of cells, and more than one."""
    sample = data.decode(errors="ignore")

    def agreement(delimiter: str) -> tuple[float, int]:
        try:
            rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
            widths = [len(row) for row in islice(rows, 4 * SAMPLE_ROWS) if "".join(row).strip()]
        except csv.Error:
            return 0.0, 0
        split_rows = Counter(width for width in widths if width > 1)
        if not split_rows:
            return 0.0, 0
        [(width, count)] = split_rows.most_common(1)
        # Of two that agree as well, a comma is the likelier to stand inside cells.
        tie_break = 1 if delimiter == "," else width
        return count / len(widths), tie_break

    lines = [line for line in sample.splitlines()[:SAMPLE_ROWS] if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(_LONE_NUMBER.fullmatch(line) for line in lines[1:]):
        # One column, whose commas are not delimiters.
        return max(";\t|", key=lines[0].count)
    best = max(_DELIMITERS, key=agreement)
    if agreement(best)[0] >= 0.3:
        return best
    return " " if _spaced(lines) else ","


def _spaced(lines: list[str]) -> bool:
    """Spaces also stand inside cells, so they need rows of one width, and quotes or a column of numbers."""
    try:
        names, *rows = csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)
    except (csv.Error, ValueError):
        return False
    if len(names) < 2 or {len(row) - len(names) for row in rows} not in ({0}, {1}):
        return False
    if '" "' in lines[0]:
        return True
    numeric = (all(_LONE_NUMBER.fullmatch(cell) for cell in column) for column in zip(*rows, strict=True))
    return len(rows[0]) == len(names) and any(numeric)


class RowReader:
    """Polars parses regular pieces. It pads short rows in silence and refuses loose quotes, so others go to `csv`."""

    def __init__(self, text: bytes, delimiter: str, position: int = 0) -> None:
        self._text, self._delimiter = text, delimiter
        self.position = self.row_start = position

    def frames(self, width: int, needed: int) -> Iterator[pl.DataFrame]:
        last = len(self._text)
        while last > self.position and self._text[last - 1] in b"\r\n":
            last -= 1
        # In a single column an empty line is a missing value, unless it is the last.
        last = len(self._text) if width == 1 else last
        while self.position < last:
            end = self._text.find(b"\n", self.position + _PIECE_BYTES, last) + 1 or last
            frame = self._parse_regular(self._text[self.position : end], width)
            if frame is None:
                kept = (row for row in self.rows(end) if width == 1 or len(row) > 1 or "".join(row).strip())
                frame = pl.DataFrame([self._fit(row, width, needed) for row in kept], text_schema(width), orient="row")
            else:
                self.position = end
            yield frame

    def rows(self, end: int) -> Iterator[list[str]]:
        """The rows that begin before `end`."""
        exhausted = False

        def lines() -> Iterator[str]:
            nonlocal exhausted
            for line in _LINE.finditer(self._text, self.position):
                self.position = line.end()
                yield line[0].decode()
            exhausted = True

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        while self.position < end:
            self.row_start = self.position
            try:
                row = next(reader)
            except csv.Error:
                raise self.fault("has an unclosed quote or a cell over 1 MiB. Mend it.") from None
            except UnicodeDecodeError:
                raise self.fault("is not valid UTF-8.", NAME_THE_ENCODING) from None
            if exhausted:
                raise self.fault("opens a quote that never closes. Close it, or send the whole file if it was cut off.")
            yield row

    def _parse_regular(self, piece: bytes, width: int) -> pl.DataFrame | None:
        if self._delimiter == " " or (width == 1 and b"\r" in piece):
            return None
        try:
            frame = pl.read_csv(piece, has_header=False, separator=self._delimiter, schema=text_schema(width))
        except pl.exceptions.PolarsError:
            return None
        quoted = b'"' in piece
        if quoted and f'{self._delimiter} "'.encode() in piece:
            return None
        # A short row shows as a null in the last column; only then are the delimiters worth counting.
        if not frame.to_series(width - 1).has_nulls():
            return frame
        surplus = piece.count(self._delimiter.encode()) - len(frame) * (width - 1)
        if quoted:
            surplus -= sum(frame.select(pl.all().str.count_matches(self._delimiter, literal=True).sum()).row(0))
        return None if surplus else frame

    def _fit(self, row: list[str], width: int, needed: int) -> list[str]:
        if len(row) < needed and not is_blank(row):
            raise self.fault(
                f"has {len(row)} of the header's {needed} cells. Add the others (empty ones will do), delete the line "
                "if it is a note, or send the whole file if it was cut off."
            )
        if not is_blank(row[width:]):
            raise self.fault(
                f"has {len(row)} cells, but the header has {width}, so its values may be shifted. "
                f"Put quotes around cells that hold {self._delimiter!r}, or name every column.",
                advise("If another character separates the cells, set delimiter.", delimiter=None),
            )
        return row[:width] + [""] * (width - len(row))

    def fault(self, message: str, advice: Advice | None = None) -> InputError:
        line = self._text.count(b"\n", 0, self.row_start) + 1
        cause = f"Line {line} {message}"
        return InputError("malformed_file", cause, [Fault(message=with_advice(cause, advice)[0])], advice)
