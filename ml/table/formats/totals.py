"""Rows of totals among a table's rows."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ml.base.messages import ROWS_NAMED, Notice, advise, notice, quote
from ml.table.cells.blocks import Block
from ml.table.cells.forms import END, SPELT
from ml.table.cells.values import numbers_of
from ml.table.formats.empty_rows import Stretch

_LABEL = r"((grand|sub)[ -]?)?totals?\b|sum\b|(zwischen)?summe|gesamt|(合|总|總|小)\s*(计|計)"
# These may as well be categories, so they count only in the last row, and if no other row has them.
_LAST_LABEL = re.compile(r"\s*(all|overall|average|mean|totaa?le?|insgesamt|全部|平均值?)\s*:?\s*", re.IGNORECASE)
# It searches a chunk's spellings as they are held, which spares making text of them all.
_LABELLED_SPELLING = re.compile(
    b"%s(?=[\\stgsz\x80-\xfe])(\\s*(?:%s)[^%s]*)" % (END, _LABEL.encode(), END), re.IGNORECASE
)
# Labels stand at the left.
_LABEL_COLUMNS = 3
# What rounding the cells or their total may have changed.
_ROUNDING = 0.01
# In a column that doubles from row to row, the last value is twice the largest, and nearly the sum too.
_DWARFING = 2.5


class LastValue(NamedTuple):
    """A column's last value, beside the sum and the greatest size of the others."""

    value: float
    sum: float
    largest: float

    def adds_up(self, tolerance: float = _ROUNDING) -> bool:
        return bool(self.value) and math.isclose(self.value, self.sum, rel_tol=tolerance)

    @property
    def stands_out(self) -> bool:
        """As a total does, and as values that merely happen to add up do not."""
        return self.adds_up() and abs(self.value) >= _DWARFING * self.largest


def without_totals(stretches: Iterator[Stretch], totals: str | None, notices: list[Notice]) -> Iterator[Stretch]:
    """The rows, less a last one that calls itself a total and is one. Others so called get a warning."""
    last = next(stretches, None)
    if last is None:
        return
    kept, first_row = _LabelledRows(), 0
    for following in stretches:
        kept.add(first_row, _labelled_rows(last.block))
        first_row += len(last.block)
        yield last
        last = following

    block, last_row = last.block, len(last.block) - 1
    rows = _labelled_rows(block)
    if last_row not in rows and _ends_with_label(block):
        rows.append(last_row)
    # The sum can be checked only if this block is the whole table.
    is_total = totals is None and not first_row and last_row in rows and _ends_with_sum(block)
    if len(block) and (totals == "drop" or is_total):
        notices.append(_left_out(block))
        last = _without_last_row(last)
        rows = [row for row in rows if row != last_row]
    kept.add(first_row, rows)

    # A label that many rows have is a category.
    are_few = kept.count <= max(1, (first_row + len(last.block)) // 4)
    if kept.count and are_few and totals != "keep":
        notices.append(kept.warning())
    if len(last.block) or last.empty_rows:
        yield last


class _LabelledRows:
    """The rows that call themselves totals and stay in the table: how many they are, and the first few."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[int] = []

    def add(self, first_row: int, rows: list[int]) -> None:
        self.count += len(rows)
        self._first += [first_row + row for row in rows[: ROWS_NAMED - len(self._first)]]

    def warning(self) -> Notice:
        message = f"Row {self._first[0]} calls itself a total, and was kept as data."
        advice = advise("If it is one, delete it, or for the last row set totals=drop.", totals="drop")
        return notice("maybe_totals", message, rows=self._first, count=self.count, advice=advice)


def _left_out(block: Block) -> Notice:
    last = block.take(np.array([len(block) - 1]))
    shown = " ".join(cell for position in range(len(last.forms)) if (cell := last.chunk(position).written()[0]))
    message = f"Left out the last row, {quote(shown)}, as a row of totals."
    return notice("totals_row", message, count=1, advice=advise("If it is data, set totals=keep.", totals="keep"))


def _without_last_row(stretch: Stretch) -> Stretch:
    """And without the empty rows around it."""
    counts = None if stretch.empty_before is None else np.append(stretch.empty_before[:-2], 0)
    return Stretch(stretch.block.take(np.arange(len(stretch.block) - 1)), counts)


def _labelled_rows(block: Block) -> list[int]:
    found = np.zeros(len(block), bool)
    for position, spellings in enumerate(block.spellings[:_LABEL_COLUMNS]):
        if labels := {label[1] for label in _LABELLED_SPELLING.finditer(END + spellings)}:
            codes = [code for code, spelling in enumerate(spellings.split(END)) if spelling in labels]
            found |= (block.forms[position] == SPELT) & np.isin(block.payload[position], codes)
    return list(np.flatnonzero(found).tolist())


def _ends_with_label(block: Block) -> bool:
    for forms, codes, spellings in zip(block.forms[:_LABEL_COLUMNS], block.payload, block.spellings, strict=False):
        is_alone = len(block) > 2 and forms[-1] == SPELT and np.count_nonzero(codes[forms == SPELT] == codes[-1]) == 1
        if is_alone and _LAST_LABEL.fullmatch(spellings.split(END)[codes[-1]].decode()):
            return True
    return False


def _ends_with_sum(block: Block) -> bool:
    """In any column."""
    if len(block) <= 2:
        return False
    chunks = map(block.chunk, range(len(block.forms)))
    for values in (numbers_of(chunk, mark).values for chunk in chunks for mark in ("decimal_point", "decimal_comma")):
        others = np.nan_to_num(values[:-1] / len(values))
        last = LastValue(float(values[-1]) / len(values), float(others.sum()), float(np.abs(others).max()))
        if last.adds_up(_ROUNDING / 10) or last.stands_out:
            return True
    return False
