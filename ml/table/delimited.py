"""Reading CSV and its relatives, from UTF-8 bytes."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from ml.messages import Fault, InputError
from ml.table.cells import Cells, check_width, text_schema
from ml.table.options import ReadLimits, ReadOptions

_DELIMITERS = ("\t", ";", "|", ",")
_SAMPLE_BYTES = 1 << 20
_SAMPLE_ROWS = 200
_PIECE_BYTES = 8 << 20
_LONGEST_CELL = 1 << 20

csv.field_size_limit(_LONGEST_CELL)


def read_delimited(text: bytes, options: ReadOptions, limits: ReadLimits) -> Cells:
    if b"\n" not in text[:_SAMPLE_BYTES].rstrip():
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    delimiter = options.delimiter or _find_delimiter(text[:_SAMPLE_BYTES].decode(errors="ignore"))
    reader = _Reader(text, delimiter)
    first = next((row for row in reader.rows(len(text)) if any(cell.strip() for cell in row)), None)
    if first is None:
        raise InputError("empty_file", "The file is empty. Send a header and at least one row.")
    check_width(len(first), limits)
    header = options.header is not False
    if not header:
        reader.position = 0
    names = first if header else [""] * len(first)
    return Cells(names, reader.frames(len(first)), {"format": "csv", "delimiter": delimiter, "header": header})


def _find_delimiter(sample: str) -> str:
    """The delimiter that gives the most rows the same number of cells, and more than one."""

    def agreement(delimiter: str) -> tuple[float, int]:
        try:
            rows = islice(csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter), _SAMPLE_ROWS)
            widths = [len(row) for row in rows if row]
        except csv.Error:
            return 0.0, 0
        width, count = Counter(widths or [0]).most_common(1)[0]
        return (count / len(widths), width) if width > 1 else (0.0, 0)

    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best)[1] else ","


class _Reader:
    """Polars parses regular pieces. It pads short rows in silence and refuses loose quotes, so others go to `csv`."""

    def __init__(self, text: bytes, delimiter: str) -> None:
        self._text, self._delimiter = text, delimiter
        self.position = 0
        self._row_start = 0

    def frames(self, width: int) -> Iterator[pl.DataFrame]:
        while self.position < len(self._text):
            end = self._text.find(b"\n", self.position + _PIECE_BYTES) + 1 or len(self._text)
            frame = self._parse_regular(self._text[self.position : end], width)
            if frame is None:
                rows = [
                    self._fit(row, width)
                    for row in self.rows(end)
                    if width == 1 or "".join(row).strip() or len(row) > 1
                ]
                frame = pl.DataFrame(rows, schema=text_schema(width), orient="row")
            else:
                self.position = end
            yield frame

    def rows(self, end: int) -> Iterator[list[str]]:
        """The rows that begin before `end`."""
        stream = io.BytesIO(self._text)
        stream.seek(self.position)
        exhausted = False

        def lines() -> Iterator[str]:
            nonlocal exhausted
            for line in iter(stream.readline, b""):
                yield line.decode()
            exhausted = True

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True)
        while self.position < end:
            self._row_start = self.position
            try:
                row = next(reader)
            except csv.Error:
                raise self._fault("has an unclosed quote, a stray line end or a cell over 1 MiB. Mend it.") from None
            if exhausted:
                raise self._fault(
                    "opens a quote that never closes. Close it, or send the whole file if it was cut off."
                )
            self.position = stream.tell()
            yield row

    def _parse_regular(self, piece: bytes, width: int) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(piece, has_header=False, separator=self._delimiter, schema=text_schema(width))
        except pl.exceptions.PolarsError:
            return None
        surplus = piece.count(self._delimiter.encode()) - len(frame) * (width - 1)
        if b'"' in piece:
            if f'{self._delimiter} "'.encode() in piece:
                return None
            surplus -= sum(frame.select(pl.all().str.count_matches(self._delimiter, literal=True).sum()).row(0))
        return None if surplus else frame

    def _fit(self, row: list[str], width: int) -> list[str]:
        if len(row) < width and row:
            raise self._fault(
                f"has {len(row)} of the header's {width} cells. Add the others (empty ones will do), "
                "or send the whole file if it was cut off."
            )
        if "".join(row[width:]).strip():
            raise self._fault(
                f"has {len(row)} cells, but the header has {width}. "
                f"Put quotes around cells that hold {self._delimiter!r}, or set delimiter."
            )
        return row[:width] or [""]

    def _fault(self, message: str) -> InputError:
        line = self._text.count(b"\n", 0, self._row_start) + 1
        return InputError("malformed_file", f"Line {line} {message}", [Fault(message=f"Line {line} {message}")])
