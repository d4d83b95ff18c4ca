"""Rows with nothing in any cell. A data set leaves them out, and remembers where they were, for a prediction's sake."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Flags, Ints
from ml.base.messages import InputError
from ml.table.cells.blocks import Block
from ml.table.cells.columns import MAX_ROWS
from ml.table.cells.forms import GAP, NOT_SPELT, SPELT
from ml.table.formats.raw import LITTER

# In these formats an empty row at the end may be only what is left of a deleted one.
_GRIDS = ("csv", "xlsx", "xls", "ods")


class Stretch(NamedTuple):
    """Rows that are not empty. `empty_before` counts those that were before each, and lastly after them all."""

    block: Block
    empty_before: Ints | None = None

    @property
    def empty_rows(self) -> int:
        return 0 if self.empty_before is None else int(self.empty_before.sum())

    def with_empty(self, place: int, count: int) -> "Stretch":
        if not count:
            return self
        counts = np.zeros(len(self.block) + 1, np.int64) if self.empty_before is None else self.empty_before.copy()
        counts[place] += count
        return Stretch(self.block, counts)


def is_grid(file_format: str) -> bool:
    """Whether people lay it out, with titles, notes and totals around the table."""
    return file_format in _GRIDS


def ends_with_litter(file_format: str, columns: int, features: int) -> bool:
    """Whether empty rows at the end get no answer. With only features in a file, they have every value missing."""
    return is_grid(file_format) and columns > features


def stretches(blocks: Iterator[Block], names: Sequence[str]) -> Iterator[Stretch]:
    """Each has rows, unless the whole table has only empty ones."""
    # A stretch is held back until it is known whether it is the last, which counts the empty rows at the end.
    held: Stretch | None = None
    pending, rows = 0, 0
    for block in blocks:
        rows += len(block)
        if rows > MAX_ROWS:
            raise InputError("too_many_rows", f"The table has more than {MAX_ROWS:,} rows. Send a sample of them.")
        stretch, trailing = _without_empty(block, names)
        if len(stretch.block):
            if held and len(held.block):
                yield held
            held, pending = stretch.with_empty(0, pending), 0
        elif held is None:
            held = stretch
        pending += trailing
    if held:
        yield held.with_empty(-1, pending)


def restored_order(empty_before: Ints, with_last: bool) -> Ints:
    """For each row of the file, its place among the rows that are not empty, or -1."""
    places = np.cumsum(empty_before[:-1] + 1) - 1
    restored = empty_before if with_last else empty_before[:-1]
    order = np.full(len(places) + int(restored.sum()), -1)
    order[places] = np.arange(len(places))
    return order


def _without_empty(block: Block, names: Sequence[str]) -> tuple[Stretch, int]:
    """Those at its end are counted apart."""
    empty = _are_empty(block, names)
    if not empty.any():
        return Stretch(block), 0
    filled = np.flatnonzero(~empty)
    counts = np.diff(filled, prepend=-1, append=len(block)) - 1
    trailing, counts[-1] = int(counts[-1]), 0
    return Stretch(block.take(filled), counts if counts.any() else None), trailing


def _are_empty(block: Block, names: Sequence[str]) -> Flags:
    empty: Flags = np.logical_and.reduce((block.forms == GAP) | (block.forms == SPELT))
    for position, name in enumerate(names):
        if not empty.any():
            break
        if block.spellings[position]:
            spelt = block.chunk(position).spelt(NOT_SPELT)
            empty[spelt.flagged(spelt.texts.str.strip_chars(None if name else LITTER) != "")] = False
    return empty
