"""JSON whose bulk is regular rows, read without an object for each cell and without the GIL.

Whatever is irregular or faulty is left to the usual parser, which also words the fault.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from ml.base.arrays import Codes, Floats, Records
from ml.base.wide_reads import padded_copy
from ml.table.batches.coded import Coded
from ml.table.batches.json_scanning import IRREGULAR, WORD, Found, scan_array
from ml.table.cells.forms import END, SPELT
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS
from ml.table.cells.scanning import numbers_in, spellings_of
from ml.table.formats.strict_json import unique_keys

# The usual parser is as quick for a smaller body or array, and for fewer rows that have words.
LEAST_BYTES, _LEAST_ARRAY_BYTES, _FEWEST_WORDED_ROWS = 4000, 1000, 50
# A column may take a step in Python.
_MOST_COLUMNS = 20_000
# The parser holds the GIL, so it gets no more than this at once: of the text around the arrays, or of a column's words.
_MOST_OTHER_BYTES, _MOST_SPELLING_BYTES = 1 << 20, 4 << 20
# The kernels count in 32 bits.
_MOST_BYTES = 1 << 30
_FIRST_ROW = re.compile(rb"\[\s*([\[{]?)")


class _IrregularError(ValueError):
    pass


@dataclass(frozen=True)
class Scanned:
    """An array of lists, or of objects with these `names`. A column with any string or boolean is in `worded`."""

    names: list[str] | None
    numbers: Floats
    worded: dict[int, Coded]

    def __len__(self) -> int:
        return len(self.numbers)

    def columns(self) -> list[Records | Coded]:
        return [self.worded.get(place, values) for place, values in enumerate(self.numbers.T)]


def arrays_under(*keys: str) -> re.Pattern[bytes]:
    """Finds where a protocol has its rows."""
    return re.compile(rb'"(?:%b)"\s*+:\s*+(?=\[)' % "|".join(keys).encode())


def scan_json(body: bytes, arrays: re.Pattern[bytes]) -> Any:
    """The document or None. In place of each of these arrays it has a `Scanned`, or for bare cells their column."""
    if not LEAST_BYTES <= len(body) <= _MOST_BYTES:
        return None
    try:
        return _Scanner(body).document(arrays)
    except (ValueError, RecursionError):
        return None


class _Scanner:
    def __init__(self, body: bytes) -> None:
        # Never in UTF-8, it would pass for the end of a spelling.
        if END in body:
            raise _IrregularError
        self._body, self._text, self._found = body, padded_copy(body), Found.for_text(len(body))

    def document(self, arrays: re.Pattern[bytes]) -> Any:
        body, others, scanned = self._body, [], []
        at, room = 0, _MOST_OTHER_BYTES
        while key := arrays.search(body, at, at + room):
            others.append(body[at : key.end()])
            room -= len(others[-1])
            at, rows = self._array(key.end())
            scanned.append(rows)
        if not scanned or len(body) - at > room:
            raise _IrregularError
        others.append(body[at:])
        # The strict parser judges the rest. Only the lax one can then put each array back, where a NaN stands for it.
        orjson.loads(b"[]".join(others))
        in_order = iter(scanned)
        return json.loads(b"NaN".join(others), parse_constant=lambda _: next(in_order), object_pairs_hook=unique_keys)

    def _array(self, start: int) -> tuple[int, Scanned | Records | Coded]:
        """Its end, and its cells."""
        end, count, width = scan_array(self._text, start, self._found)
        if end == IRREGULAR or end - start < _LEAST_ARRAY_BYTES or width > _MOST_COLUMNS:
            raise _IrregularError
        numbers = self._numbers(count).reshape(-1, width)
        worded = self._worded_columns(count, width)
        row_opening = _FIRST_ROW.match(self._body, start)[1]  # type: ignore[index]
        rows = Scanned(self._names(width) if row_opening == b"{" else None, numbers, worded)
        return end, rows if row_opening else rows.columns()[0]

    def _numbers(self, count: int) -> Floats:
        """NaN for the other cells."""
        found = self._found
        numbers = numbers_in(found.forms[:count], found.payload[:count])
        if len(odd := np.flatnonzero(found.forms[:count] == SPELT)):
            numbers[odd] = self._odd_numbers(found.starts[odd], found.ends[odd])
        return numbers

    def _worded_columns(self, count: int, width: int) -> dict[int, Coded]:
        is_word = (self._found.forms[:count] == WORD).reshape(-1, width)
        if not is_word.any():
            return {}
        if len(is_word) < _FEWEST_WORDED_ROWS:
            raise _IrregularError
        starts, ends = (bounds[:count].reshape(-1, width) for bounds in (self._found.starts, self._found.ends))
        return {column: self._parsed(starts, ends, column) for column in np.flatnonzero(is_word.any(axis=0)).tolist()}

    def _odd_numbers(self, starts: Codes, ends: Codes) -> Floats:
        """Those with an exponent or with very many digits."""
        odd = self._parsed(starts[:, None], ends[:, None], 0)
        numbers = np.array(odd.cells, np.float64)
        # As a category or an id, so large a whole number is known by all its digits.
        if np.abs(numbers).max() >= EXACT_WHOLE_NUMBERS:
            raise _IrregularError
        return numbers[odd.places]

    def _names(self, width: int) -> list[str]:
        names = self._parsed(self._found.name_starts[:width, None], self._found.name_ends[:width, None], 0).cells
        if len(set(names)) < width:
            raise _IrregularError
        return names

    def _parsed(self, starts: Codes, ends: Codes, column: int) -> Coded:
        """Each different cell goes to the parser once."""
        forms, places = np.full(len(starts), SPELT, np.uint8), np.empty(len(starts), np.int64)
        spellings = spellings_of(self._text, (starts, ends), column, forms, places)
        if len(spellings) > _MOST_SPELLING_BYTES:
            raise _IrregularError
        return Coded(orjson.loads(b"[%b]" % spellings[:-1].replace(END, b",")), places)
