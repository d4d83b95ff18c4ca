"""A typed table in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.table.cells.times import UTC_ZONE, Zone

MAX_ROWS = 50_000_000

ColumnType = Literal["numeric", "categorical", "datetime", "text"]
# The types whose cells are kept as they are spelt.
LEVELLED = ("categorical", "text")
# The decimal mark of numbers that hold commas, the order of dates that could have either, or a time without a date.
Spelling = Literal["decimal_point", "decimal_comma", "dmy", "mdy", "ymd", "time"]
Currency = Literal["$", "€", "£", "¥", "₹"]


class WordLists(NamedTuple):
    """For each of a column's different texts, an array of its words' places in the vocabulary."""

    lists: Records
    vocabulary: list[str]


@dataclass(frozen=True)
class Column:
    """Numbers, days since 1970, or for categories and texts their positions in the sorted `levels`. NaN is missing."""

    name: str
    type: ColumnType
    values: Floats
    levels: tuple[str, ...] = ()
    missing_markers: tuple[str, ...] = ()
    spelling: Spelling | None = None
    currency: str | None = None
    declared_numeric: bool = False
    # Where its times were written. They are in UTC all the same.
    zone: Zone = UTC_ZONE
    words: WordLists | None = None

    def take(self, rows: Ints) -> "Column":
        """These rows, with only the levels that they hold."""
        values = self.values[rows]
        if self.type not in LEVELLED:
            return replace(self, values=values)
        codes = np.nan_to_num(values, nan=len(self.levels)).astype(np.int64)
        held = np.flatnonzero(np.bincount(codes, minlength=len(self.levels) + 1)[:-1])
        renumbered = np.full(len(self.levels) + 1, np.nan)
        renumbered[held] = np.arange(len(held))
        words = self.words and self.words._replace(lists=self.words.lists[held])
        return replace(self, values=renumbered[codes], levels=tuple(self.levels[code] for code in held), words=words)

    def as_categories(self) -> "Column":
        """For whatever compares or shows a text as a whole."""
        return replace(self, type="categorical") if self.type == "text" else self

    def texts(self, rows: slice | Ints) -> list[str]:
        """Those of these rows, and an empty one for a gap."""
        return [self.levels[int(code)] if code == code else "" for code in self.values[rows].tolist()]


Table = dict[str, Column]


class Reading(Protocol):
    """How a column's cells are to be understood."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> ColumnType: ...
    @property
    def missing_markers(self) -> Sequence[str]: ...
    @property
    def spelling(self) -> Spelling | None: ...


def take_rows(table: Table, rows: Ints) -> Table:
    return {name: column.take(rows) for name, column in table.items()}
