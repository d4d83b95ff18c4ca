"""A part of the calendar as a term: the hour, the weekday and so on, where the data was written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.kernels import kernel
from ml.features.calendar.cycles import CYCLES, FIRST_DAY, LAST_DAY, SECONDS_TO_1970, SHORTFALL, Cycle, PartName
from ml.features.calendar.wording import CycleFeature
from ml.features.schema import Feature
from ml.features.stretches import by_stretch_in_sql, stretch_in_onnx, stretch_of
from ml.table.cells.times import SECONDS_A_DAY, Zone

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph
    from ml.export.sql.dialect import Dialect


@dataclass(frozen=True)
class Part:
    """A category of the positions that were `seen` in training, or without those the position as a number."""

    name: PartName
    zone: Zone
    seen: tuple[int, ...] | None = None

    def feature(self, time: Feature) -> Feature:
        name, labels = f"{time.name} {self.name}", CYCLES[self.name].labels
        if self.seen is None:
            return CycleFeature(name, "numeric", had_missing=time.had_missing, labels=labels)
        levels = tuple(labels[position] for position in self.seen)
        return CycleFeature(name, "categorical", levels, time.had_missing, labels=labels)

    def positions(self, days: Floats) -> Ints:
        """Of the known times."""
        column = days.reshape(-1, 1).copy()
        replace(self, seen=None).derive(column, 0)
        return column[~np.isnan(column)].astype(np.int64)

    def seeing(self, days: Floats) -> Self:
        """A category that also has the positions of these times."""
        shown = np.flatnonzero(np.bincount(self.positions(days))).tolist()
        return replace(self, seen=tuple(sorted({*(self.seen or ()), *shown})))

    def extended(self, days: Floats) -> Self:
        return self if self.seen is None else self.seeing(days)

    def derive(self, matrix: Floats, column: int) -> None:
        _derive(matrix, column, *self._tables)

    def sql(self, dialect: "Dialect", days: str) -> str:
        number, cycle = dialect.number, CYCLES[self.name]
        seconds = f"floor({days} * {SECONDS_A_DAY} + {number(SHORTFALL)})"
        changes, shifts, _, _ = self._tables
        shift = by_stretch_in_sql(list(map(number, changes)), list(map(str, shifts)), days)
        position = f"(CAST({seconds} AS BIGINT) + {shift})"
        for step in cycle.steps:
            position = f"(({position} * {step.times} + {step.plus}) % {step.modulo} / {step.divisor})"
        if self.seen is None:
            value = f"{position} * {number(1.0)}"
        else:
            levels = " ".join(f"WHEN {seen} THEN {dialect.text(cycle.labels[seen])}" for seen in self.seen)
            value = f"CASE {position} {levels} END"
        return f"CASE WHEN {days} BETWEEN {number(FIRST_DAY)} AND {number(LAST_DAY)} THEN {value} END"

    def onnx(self, op: "Graph", days: str) -> str:
        changes, shifts, _, values = self._tables
        has_parts = op("And", op("GreaterOrEqual", days, FIRST_DAY), op("LessOrEqual", days, LAST_DAY))
        days = op("Where", has_parts, days, 0.0)
        seconds = op("Floor", op("Add", op("Mul", days, float(SECONDS_A_DAY)), SHORTFALL))
        shift = op("Gather", shifts, stretch_in_onnx(op, changes.tolist(), days))
        position = op("Add", op("CastLike", seconds, 0), shift)
        for step in CYCLES[self.name].steps:
            moved = op("Add", op("Mul", position, step.times), step.plus)
            position = op("Div", op("Mod", moved, step.modulo), step.divisor)
        return op("Where", has_parts, op("Gather", values, position), math.nan)

    @cached_property
    def _tables(self) -> tuple[Floats, Ints, Ints, Floats]:
        """The days on which the offset changes, the shifts to local seconds, the steps, and each position's value."""
        cycle = CYCLES[self.name]
        values = np.arange(len(cycle.labels), dtype=np.float64) if self.seen is None else _codes(self.seen, cycle)
        changes = np.array(self.zone.changes, np.float64) / SECONDS_A_DAY
        shifts = SECONDS_TO_1970 + np.array(self.zone.offsets, np.int64)
        return changes, shifts, np.array(cycle.steps, np.int64), values


def _codes(seen: Sequence[int], cycle: Cycle) -> Floats:
    """A position that training never saw is missing."""
    codes = np.full(len(cycle.labels), np.nan)
    codes[list(seen)] = np.arange(len(seen))
    return codes


@kernel
def _derive(matrix: Floats, column: int, changes: Floats, shifts: Ints, steps: Ints, values: Floats) -> None:
    for row in range(len(matrix)):
        days = matrix[row, column]
        if not FIRST_DAY <= days <= LAST_DAY:
            matrix[row, column] = np.nan
            continue
        position = math.floor(days * SECONDS_A_DAY + SHORTFALL) + shifts[stretch_of(changes, days)]
        for step in range(len(steps)):
            position = (position * steps[step, 0] + steps[step, 1]) % steps[step, 2] // steps[step, 3]
        matrix[row, column] = values[position]
