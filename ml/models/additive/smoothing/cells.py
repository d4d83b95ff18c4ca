"""Sums between the training rows and the cells of all the tables, for several columns of numbers at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Codes, Floats, Ints, Records
from ml.base.kernels import vector_kernel
from ml.base.threads import run_each, spans
from ml.models.tables import Axis

# Rows are summed in a fixed number of lanes, so that the result does not depend on the number of threads.
_LANES = 4
_NUMBERS_AT_ONCE, _FEWEST_AT_ONCE = 40_000, 500
_NO_SHARES = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Placed:
    """Each row's slot on an axis, and its share of the next. Without `shares`, every row sits on its slot."""

    axis: Axis
    slots: Codes
    shares: Records

    @classmethod
    def of(cls, axis: Axis, values: Floats) -> "Placed":
        slots, shares = axis.place(values)
        return cls(axis, slots, shares.astype(np.float32) if shares.any() else _NO_SHARES)

    def at_rows(self, table: Floats, rows: Ints) -> Floats:
        """Of a table along this axis, with a column for each of several things."""
        slots = self.slots[rows]
        return between_slots(table, slots, self.shares[rows]) if len(self.shares) else table[slots]


def between_slots(table: Floats, slots: Codes, shares: Records) -> Floats:
    """Each slot's values, moved by its share of the way to the next one's."""
    values, following = table[slots], table[np.minimum(slots + 1, len(table) - 1)]
    return np.asarray(values + shares[:, None] * (following - values))


class Grid:
    """The rows' places in a table of one axis or two."""

    def __init__(self, *placed: Placed) -> None:
        self.axes = tuple(one.axis for one in placed)
        self.shape, self.rows = tuple(axis.size for axis in self.axes), len(placed[0].slots)
        self.size = int(np.prod(self.shape))
        first, second = placed[0], placed[-1]
        is_pair = len(placed) == 2
        cells = first.slots * np.int32(second.axis.size) + second.slots if is_pair else first.slots
        # From a cell to the next along each axis that has shares, those first.
        moves = [(self.size // first.axis.size, first.shares), (1, second.shares if is_pair else _NO_SHARES)]
        (step, shares), (_, other_shares) = sorted(moves, key=lambda move: not len(move[1]))
        self._arrays = cells, step, shares, other_shares

    @classmethod
    def of(cls, axes: Sequence[Axis], columns: Sequence[Floats]) -> "Grid":
        return cls(*(Placed.of(axis, columns[axis.term]) for axis in axes))

    @classmethod
    def of_codes(cls, codes: Ints) -> "Grid":
        """For a table that is of no term."""
        return cls(Placed(Axis(-1, "groups", np.array([codes.max()], np.float64)), codes.astype(np.int32), _NO_SHARES))

    def gather(self, table: Floats, rows: slice, by_row: Floats) -> None:
        _gather(*self._arrays, rows.start, table, by_row)

    def scatter(self, by_row: Floats, rows: slice, sums: Floats) -> None:
        _scatter(*self._arrays, rows.start, by_row, sums)

    def sums(self, values: Floats) -> Floats:
        """Of a value for each row."""
        sums = np.zeros((self.size, 1))
        self.scatter(np.ascontiguousarray(values).reshape(-1, 1), slice(0, None), sums)
        return sums[:, 0]


def totals(grids: Sequence[Grid], tables: Sequence[Floats]) -> Floats:
    """For each row, the sum of its values in these tables."""
    found = np.zeros((grids[0].rows, tables[0].shape[1]))

    def fill(piece: slice) -> None:
        for grid, table in zip(grids, tables, strict=True):
            grid.gather(table, piece, found[piece])

    pieces = _pieces(*found.shape)
    run_each(fill, pieces, len(pieces) > 1)
    return found


def sums(grids: Sequence[Grid], of_rows: Callable[[slice], Floats], columns: int) -> list[Floats]:
    """For each table, the sums in its cells of what `of_rows` gives for pieces of the rows."""
    pieces = _pieces(grids[0].rows, columns)
    lanes = min(_LANES, len(pieces))

    def sum_lane(lane: int) -> list[Floats]:
        found = [np.zeros((grid.size, columns)) for grid in grids]
        for piece in pieces[lane::lanes]:
            by_row = of_rows(piece)
            for grid, own in zip(grids, found, strict=True):
                grid.scatter(by_row, piece, own)
        return found

    first, *others = run_each(sum_lane, range(lanes), lanes > 1)
    for other in others:
        for own, more in zip(first, other, strict=True):
            own += more
    return first


def _pieces(rows: int, columns: int) -> list[slice]:
    """Of equal size, and small enough to stay in the processor's cache."""
    count = math.ceil(rows / max(_NUMBERS_AT_ONCE // columns, _FEWEST_AT_ONCE))
    return spans(rows, math.ceil(rows / count))


@vector_kernel
def _gather(
    cells: Codes, step: int, shares: Records, other_shares: Records, start: int, table: Floats, by_row: Floats
) -> None:
    """A row with no share of the next cell may be in the last one, so it stays where it is."""
    columns = range(np.uint64(by_row.shape[1]))
    for place in range(np.uint64(len(by_row))):
        row = np.uint64(start) + place
        cell = np.uint64(cells[row])
        if not len(shares):
            for column in columns:
                by_row[place, column] += table[cell, column]
            continue
        share = np.float64(shares[row])
        down = cell + np.uint64(step * (share > 0))
        if not len(other_shares):
            for column in columns:
                by_row[place, column] += (1 - share) * table[cell, column] + share * table[down, column]
            continue
        other = np.float64(other_shares[row])
        across = np.uint64(other > 0)
        for column in columns:
            near = (1 - other) * table[cell, column] + other * table[cell + across, column]
            far = (1 - other) * table[down, column] + other * table[down + across, column]
            by_row[place, column] += (1 - share) * near + share * far


@vector_kernel
def _scatter(
    cells: Codes, step: int, shares: Records, other_shares: Records, start: int, by_row: Floats, sums: Floats
) -> None:
    columns = range(np.uint64(by_row.shape[1]))
    for place in range(np.uint64(len(by_row))):
        row = np.uint64(start) + place
        cell = np.uint64(cells[row])
        if not len(shares):
            for column in columns:
                sums[cell, column] += by_row[place, column]
            continue
        share = np.float64(shares[row])
        down = cell + np.uint64(step * (share > 0))
        if not len(other_shares):
            for column in columns:
                amount = by_row[place, column]
                sums[cell, column] += (1 - share) * amount
                sums[down, column] += share * amount
            continue
        other = np.float64(other_shares[row])
        across = np.uint64(other > 0)
        for column in columns:
            near, far = (1 - share) * by_row[place, column], share * by_row[place, column]
            sums[cell, column] += (1 - other) * near
            sums[cell + across, column] += other * near
            sums[down, column] += (1 - other) * far
            sums[down + across, column] += other * far
