"""JSON values one after another from a file, with only the one at hand in memory. Numbers stay text."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from ml.base.messages import InputError, advise
from ml.table.formats.raw import PIECE_BYTES
from ml.table.formats.strict_json import unique_keys

_NOT_SPACE = re.compile(r"[^\s\x1a]")
# A value that is not whole yet is parsed anew, so what is held of it grows by this factor each time.
_GROWTH = 8


class JsonStream:
    """`as_written` makes the text of a number that has a point."""

    def __init__(self, file: IO[bytes], as_written: Callable[[str], str]) -> None:
        self._file, self._utf8 = file, codecs.getincrementaldecoder("utf-8")()
        self._decode = json.JSONDecoder(
            parse_int=str, parse_float=as_written, parse_constant=_constant, object_pairs_hook=unique_keys
        ).raw_decode
        self._text, self._at, self._lines_before, self._columns_before = "", 0, 0, 0

    def next_mark(self) -> str:
        """The next character that is no space, or none at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        self.next_mark()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    raise self._fault(error.msg, error.pos) from None
            except RecursionError:
                raise InputError("malformed_file", "The JSON is nested too deeply. Send flat rows.") from None
            else:
                self._at = end
                return value

    def values(self) -> Iterator[Any]:
        while self.next_mark():
            yield self.value()

    def items(self) -> Iterator[Any]:
        """Those of the list that begins here, and that the file must end with."""
        self._at += 1
        mark = "]" if self.next_mark() == "]" else ","
        while mark == ",":
            yield self.value()
            if (mark := self.next_mark()) == ",":
                self._at += 1
        if mark != "]":
            raise self._fault("Expecting ',' delimiter", self._at)
        self._at += 1
        if self.next_mark():
            raise self._fault("Extra data", self._at)

    def _read_more(self) -> bool:
        piece = self._file.read(max(PIECE_BYTES, _GROWTH * (len(self._text) - self._at)))
        try:
            text = self._utf8.decode(piece, not piece)
        except UnicodeDecodeError:
            advice = advise("Name its encoding with encoding=.", encoding=None)
            raise InputError("wrong_encoding", "The JSON is not valid UTF-8.", advice=advice) from None
        if piece:
            self._lines_before, self._columns_before = self._place(self._at)
            self._text, self._at = self._text[self._at :] + text, 0
        return bool(piece)

    def _place(self, at: int) -> tuple[int, int]:
        """The lines before it, and the characters before it in its own."""
        line_start = self._text.rfind("\n", 0, at) + 1
        lines = self._lines_before + self._text.count("\n", 0, at)
        columns = at - line_start if line_start else self._columns_before + at
        return lines, columns

    def _fault(self, message: str, at: int) -> InputError:
        lines, columns = self._place(at)
        detail = (
            f"The JSON is not valid at line {lines + 1}, column {columns + 1}: {message}. "
            "Look there for a comment or a trailing comma, or send the whole file if it was cut off."
        )
        return InputError("malformed_file", detail)


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name
