"""The rows of delimited text one by one, by Python's `csv`: for its first rows, and wherever it is irregular."""

import csv
import re
from collections.abc import Iterator
from typing import IO

from ml.base.messages import Advice, Fault, InputError, with_advice
from ml.table.formats.raw import NAME_THE_ENCODING, pieces_of

LONGEST_LINE = 32 << 20
_LONGEST_CELL = 1 << 20
# Python on Windows ends lines with two returns and a newline.
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r+)|[^\r\n]+")
_ESCAPE = re.compile(r"\\(.)")

csv.field_size_limit(_LONGEST_CELL)


class RowReader:
    """`position` is where the next row begins, and `number` what a spreadsheet would number the last one."""

    def __init__(self, file: IO[bytes], delimiter: str, start: int, end: int) -> None:
        self.file, self.delimiter, self.end = file, delimiter, end
        self.position = self.row_start = start
        self.number, self._row_lines = 0, list[str]()
        bare, mark = f'[^"{re.escape(delimiter)}]*+', re.escape(delimiter)
        self._doubles_quotes, self._escapes_quotes = (
            re.compile(rf'(?:(?: *+"(?:{inside})*+"|{bare})(?:{mark}|[\r\n]*+\Z))*+').fullmatch
            for inside in ('[^"]|""', r'[^"\\]|\\.')
        )

    @property
    def text(self) -> str:
        """The last row as it was written."""
        return "".join(self._row_lines)

    def rows(self, last_number: int | None) -> Iterator[list[str]]:
        exhausted = False

        def lines() -> Iterator[str]:
            nonlocal exhausted
            for line in self._lines():
                self._row_lines.append(line if self._row_lines else self._with_doubled_quotes(line))
                yield self._row_lines[-1]
            exhausted = True

        reader = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True)
        while self.position < self.end and self.number != last_number:
            self.row_start, self._row_lines = self.position, []
            try:
                row = next(reader)
            except csv.Error:
                raise self.fault("has an unclosed quote or a cell over 1 MiB. Mend it.") from None
            except UnicodeDecodeError:
                raise self.fault("is not valid UTF-8.", NAME_THE_ENCODING) from None
            if exhausted:
                raise self.fault("opens a quote that never closes. Close it, or send the whole file if it was cut off.")
            self.number += 1
            yield row

    def bare_na(self, row: list[str]) -> list[int]:
        """The places in the last row of each NA that had no quotes."""
        if '"NA"' in self.text:
            [row] = csv.reader([self.text.replace('"NA"', '"na"')], delimiter=self.delimiter, skipinitialspace=True)
        return [place for place, cell in enumerate(row) if cell == "NA"]

    def fault(self, message: str, advice: Advice | None = None) -> InputError:
        self.file.seek(0)
        line, left = 1, self.row_start
        for piece in pieces_of(self.file):
            line += piece.count(b"\n", 0, left)
            if (left := left - len(piece)) <= 0:
                break
        cause = f"Line {line} {message}"
        return InputError("malformed_file", cause, [Fault(message=with_advice(cause, advice)[0])], advice)

    def _lines(self) -> Iterator[str]:
        self.file.seek(self.position)
        while written := self.file.readline(min(LONGEST_LINE, self.end - self.position)):
            if len(written) == LONGEST_LINE:
                raise self.fault(f"is longer than {LONGEST_LINE >> 20} MiB. Send a table whose rows end with newlines.")
            for line in _LINE.findall(written) if b"\r" in written[:-2] else [written]:
                self.position += len(line)
                yield line.decode()

    def _with_doubled_quotes(self, line: str) -> str:
        """Some programs write a quote inside a cell as \\". That is assumed only where nothing else makes sense."""
        if '\\"' in line and not self._doubles_quotes(line) and self._escapes_quotes(line):
            return _ESCAPE.sub(lambda escape: '""' if escape[1] == '"' else escape[0], line)
        return line
