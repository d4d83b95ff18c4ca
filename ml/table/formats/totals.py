"""Rows of totals among a table's rows."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ml.base.messages import ROWS_NAMED, Notice, advise, notice, quote
from ml.table.cells.blocks import Block
from ml.table.cells.chunks import END
from ml.table.cells.forms import SPELT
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
    labelled, count, first_row = list[int](), 0, 0
    last = next(stretches, None)
    if last is None:
        return
    for following in stretches:
        rows = _labelled_rows(last.block)
        labelled, count = [*labelled, *(first_row + row for row in rows)][:ROWS_NAMED], count + len(rows)
        first_row += len(last.block)
        yield last
        last = following
    block, rows = last.block, _labelled_rows(last.block)
    if _ends_with_label(block) and len(block) - 1 not in rows:
        rows.append(len(block) - 1)
    adds_up = totals is None and not first_row and len(block) - 1 in rows and _ends_with_sum(block)
    if len(block) and (totals == "drop" or adds_up):
        notices.append(_left_out(block))
        last, rows = _without_last_row(last), [row for row in rows if row != len(block) - 1]
    labelled, count = [*labelled, *(first_row + row for row in rows)], count + len(rows)
    if labelled and totals != "keep" and count <= max(1, (first_row + len(last.block)) // 4):
        message = f"Row {labelled[0]} calls itself a total, and was kept as data."
        advice = advise("If it is one, delete it, or for the last row set totals=drop.", totals="drop")
        notices.append(notice("maybe_totals", message, rows=labelled, count=count, advice=advice))
    if len(last.block) or last.empty_rows:
        yield last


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
    chunks = (block.chunk(position) for position in range(len(block.forms)) if len(block) > 2)
    for values in (numbers_of(chunk, mark).values for chunk in chunks for mark in ("decimal_point", "decimal_comma")):
        others = np.nan_to_num(values[:-1] / len(values))
        last = LastValue(float(values[-1]) / len(values), float(others.sum()), float(np.abs(others).max()))
        if last.adds_up(_ROUNDING / 10) or last.stands_out:
            return True
    return False
