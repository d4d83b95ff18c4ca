"""The caller's own id for each row, spelt in one way whatever format it came in."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ml.base.arrays import Records
from ml.base.messages import Notice, notice, quote
from ml.table.batches.binding import match_names
from ml.table.cells.forms import END
from ml.table.cells.levels import ANY_MARKER, as_level, tidy_level
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS

# It ends each id, as the byte 0xFF, which UTF-8 never has.
_END = "\udcff"
_GAPS = frozenset(ANY_MARKER)
# As pandas writes whole numbers in a column that has gaps.
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)\.0+")


def id_text(cell: object) -> str:
    """Empty for a gap, and for a float too large to have kept all its digits."""
    if isinstance(cell, str):
        text = tidy_level(cell)
        whole = "." in text and _WHOLE_WITH_POINT.fullmatch(text)
        return whole[1] if whole else "" if text in _GAPS else text
    is_exact = isinstance(cell, int) or (isinstance(cell, float) and abs(cell) < EXACT_WHOLE_NUMBERS)
    return as_level(cell) if is_exact else ""


def pack_ids(cells: Iterable[object]) -> bytes:
    return b"".join([id_text(cell).encode(errors="replace") + END for cell in cells])


def unpack_ids(packed: bytes) -> Records:
    return np.array(packed.decode(errors="surrogateescape").split(_END)[:-1], object)


def no_id_column(column: str, consequence: str) -> Notice:
    return notice(
        "no_id_column", f"The rows lack {quote(column)}, which the log keeps as their id. {consequence}", column
    )


@dataclass
class RowIds:
    """What a request has in this column. `packed` is None if no row has an id."""

    column: str
    packed: bytes | None = None

    def position_in(self, names: Sequence[str]) -> int | None:
        return match_names([self.column], names).get(self.column)

    def take(self, cells: Records | Sequence[Any]) -> None:
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
            # A narrow float rounds a long id to that of another row.
            cells = np.where(np.abs(cells) < 2.0 ** (np.finfo(cells.dtype).nmant + 1), cells, np.nan)
        packed = pack_ids(cells.tolist() if isinstance(cells, np.ndarray) else cells)
        self.packed = packed if packed.strip(END) else None

    def take_named(self, rows: list[dict[str, Any]]) -> None:
        position_in = lru_cache(maxsize=64)(self.position_in)

        def cell_of(row: dict[str, Any]) -> object:
            if self.column in row:
                return row[self.column]
            position = position_in(tuple(row))
            return None if position is None else list(row.values())[position]

        self.take(list(map(cell_of, rows)))
