"""The passing of time as a term: the date itself, or its period. Each says what becomes of dates after training."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from ml.base.arrays import Floats
from ml.base.kernels import kernel
from ml.features.calendar.wording import PeriodFeature
from ml.features.schema import Feature
from ml.features.stretches import by_stretch_in_sql, stretch_in_onnx, stretch_of
from ml.table.cells.times import show_time

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph
    from ml.export.sql.dialect import Dialect

Later = Literal["hold", "mean", "trend"]

# An update adds so many periods at most, each of so many rows at least.
_MOST_NEW_PERIODS, _FEWEST_ROWS = 32, 30
# Small updates lengthen the last period, until at so many times the usual length it is no longer recent.
_STALE = 3


@dataclass(frozen=True)
class Moment:
    """The date as a number. Any after `held_from` counts as that one."""

    held_from: float | None = None

    @property
    def later(self) -> Later:
        return "trend" if self.held_from is None else "hold"

    def feature(self, time: Feature) -> Feature:
        return time

    def extended(self, days: Floats) -> Self:
        """A model that can be updated holds its last date, so the terms of its earlier rows stay as they were."""
        return self if self.held_from is None else replace(self, held_from=_latest(days, self.held_from))

    def derive(self, matrix: Floats, column: int) -> None:
        if self.held_from is not None:
            _hold(matrix, column, self.held_from)

    def sql(self, dialect: "Dialect", days: str) -> str:
        if self.held_from is None:
            return days
        held = dialect.number(self.held_from)
        return f"CASE WHEN {days} > {held} THEN {held} ELSE {days} END"

    def onnx(self, op: "Graph", days: str) -> str:
        return (
            days if self.held_from is None else op("Where", op("Greater", days, self.held_from), self.held_from, days)
        )


@dataclass(frozen=True)
class Periods:
    """A category of stretches of time, which `starts` part.

    Dates after the `last` of training belong to the last period, or else are missing, which models answer with the
    mean of all the periods.
    """

    starts: tuple[float, ...]
    last: float
    later: Literal["hold", "mean"]

    def feature(self, time: Feature) -> Feature:
        starts = tuple(map(show_time, self.starts))
        # A level is named by its start alone, since an update may end it.
        levels = (f"before {starts[0]}", *(f"from {start}" for start in starts))
        end = show_time(self.last) if self.later == "mean" else None
        return PeriodFeature(f"{time.name} period", "categorical", levels, time.had_missing, starts=starts, end=end)

    def extended(self, days: Floats) -> Self:
        """With new periods of about the usual length for the later of these dates."""
        later = np.sort(days[days > self.last])
        if not len(later):
            return self
        last = float(later[-1])
        usual_length = float(np.median(np.diff([*self.starts, self.last]))) or last - self.last
        count = min(round((last - self.last) / usual_length), len(later) // _FEWEST_ROWS, _MOST_NEW_PERIODS)
        if last - self.starts[-1] > _STALE * usual_length:
            count = max(count, 1)
        starts = period_starts(later[np.arange(count) * len(later) // max(count, 1)])
        return replace(self, starts=(*self.starts, *(start for start in starts if start > self.last)), last=last)

    def derive(self, matrix: Floats, column: int) -> None:
        _number_periods(matrix, column, self._edges, self._end)

    def sql(self, dialect: "Dialect", days: str) -> str:
        levels = list(map(dialect.text, self.feature(Feature("", "datetime")).levels))
        level = by_stretch_in_sql(list(map(dialect.number, self.starts)), levels, days)
        has_period = f"<= {dialect.number(self.last)}" if self.later == "mean" else "IS NOT NULL"
        return f"CASE WHEN {days} {has_period} THEN {level} END"

    def onnx(self, op: "Graph", days: str) -> str:
        period = op("CastLike", stretch_in_onnx(op, self.starts, days), days)
        return op("Where", op("LessOrEqual", days, self._end), period, math.nan)

    @cached_property
    def _edges(self) -> Floats:
        return np.array(self.starts, np.float64)

    @cached_property
    def _end(self) -> float:
        return self.last if self.later == "mean" else math.inf


def period_starts(days: Floats) -> tuple[float, ...]:
    """Those of these rising dates that differ when they are shown, since they name levels."""
    shown = {show_time(day): day for day in reversed(days.tolist())}
    return tuple(reversed(shown.values()))


def _latest(days: Floats, at_least: float) -> float:
    return float(np.fmax.reduce(days, initial=at_least))


@kernel
def _hold(matrix: Floats, column: int, held_from: float) -> None:
    for row in range(len(matrix)):
        if matrix[row, column] > held_from:
            matrix[row, column] = held_from


@kernel
def _number_periods(matrix: Floats, column: int, starts: Floats, end: float) -> None:
    for row in range(len(matrix)):
        days = matrix[row, column]
        matrix[row, column] = stretch_of(starts, days) if days <= end else np.nan
