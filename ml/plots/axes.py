"""Axes: where a value lies between two ends, and which values are marked."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.base.digits import thousands
from ml.features.schema import Feature
from ml.plots.wording import typeset
from ml.table.cells.times import SECONDS_A_DAY, show_time

Ticks = list[tuple[float, str]]

_SECONDS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_DAYS = (1, 2, 4, 7, 14)
_MONTHS = (1, 2, 3, 6, *(12 * years * 10**power for power in range(5) for years in (1, 2, 5)))
_STEPS_IN_SECONDS = (0.001, 0.01, 0.1, *_SECONDS, *(SECONDS_A_DAY * days for days in _DAYS))
_MONTHS_TO_1970 = 1970 * 12
# Those of the years 1 and 9999.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896


class Axis:
    """Works in units of a power of two near its ends, so that neither 1e308 nor 1e-320 overflows."""

    def __init__(self, title: str, low: float, high: float, padding: float = 0.0, whole: bool = False) -> None:
        self.title, self._whole = title, whole
        self._exponent = math.frexp(max(abs(low), abs(high)))[1]
        low, high = math.ldexp(low, -self._exponent), math.ldexp(high, -self._exponent)
        margin = max(padding * (high - low), 1e-15) if high > low else (abs(low) / 10 or 1.0)
        self._start, self._span = low - margin, high - low + 2 * margin

    def share(self, values: Floats | Sequence[float] | float) -> Any:
        """0 at the low end and 1 at the high one."""
        with np.errstate(over="ignore"):
            return (np.ldexp(values, -self._exponent) - self._start) / self._span

    def values(self, shares: Floats) -> Floats:
        with np.errstate(over="ignore"):
            values = np.ldexp(self._start + shares * self._span, self._exponent)
        return np.asarray(np.clip(values, -sys.float_info.max, sys.float_info.max))

    def ticks(self, most: int) -> Ticks:
        """Round values, worked out in decimal so that their labels are exact."""
        low, high = map(Decimal, self.values(np.array([0.0, 1.0])).tolist())
        least_step = Decimal(1 if self._whole else 0)
        step = _round_step(max((high - low) / most * Decimal("0.999"), least_step) or Decimal(1))
        marks = [step * count for count in _whole_numbers(low / step, high / step)]
        size = float(max(abs(low), abs(high)))
        # Marks that are one and the same double get one label.
        return list({float(mark): _number_label(mark, size) for mark in marks}.items())


def _round_step(at_least: Decimal) -> Decimal:
    """1, 2 or 5 times a power of ten."""
    steps = (Decimal(digit).scaleb(at_least.adjusted()).normalize() for digit in (1, 2, 5, 10))
    return next(step for step in steps if step >= at_least)


def _whole_numbers(low: Decimal | float, high: Decimal | float) -> range:
    return range(math.ceil(low), math.floor(high) + 1)


def _number_label(mark: Decimal, size: float) -> str:
    """`size` is that of the axis's larger end, so that all its labels are written alike."""
    if not mark:
        return "0"
    is_plain = 1e-4 < size < 1e12
    return typeset(f"{mark:{thousands(size)}f}" if is_plain else f"{mark.normalize():e}")


class PercentAxis(Axis):
    def ticks(self, most: int) -> Ticks:
        return [(value, f"{100 * value:g}%") for value, _ in super().ticks(most)]


class TimeAxis(Axis):
    """Of days since 1970."""

    def __init__(self, title: str, low: float, high: float, padding: float, time_of_day: bool) -> None:
        around_one_moment = 1 / 24 if time_of_day else 1.0
        spare = 0.0 if high > low else around_one_moment
        super().__init__(title, low - spare, high + spare, padding)
        self._time_of_day = time_of_day

    def ticks(self, most: int) -> Ticks:
        limits = (0, 1 - 1e-6) if self._time_of_day else (_FIRST_DAY, _LAST_DAY)
        low, high = np.clip(self.values(np.array([0.0, 1.0])), *limits).tolist()
        rough = (high - low) / most
        if rough > _DAYS[-1]:
            return _month_ticks(low, high, rough)
        seconds = next(step for step in _STEPS_IN_SECONDS if step >= rough * SECONDS_A_DAY)
        counts = _whole_numbers(low * SECONDS_A_DAY / seconds, high * SECONDS_A_DAY / seconds)
        days = (count * seconds / SECONDS_A_DAY for count in counts)
        return [(day, self._label(day, seconds)) for day in days]

    def _label(self, day: float, step: float) -> str:
        label = show_time(day, self._time_of_day).replace("T", " ")
        return label.removesuffix(":00") if step >= 60 else label


def _month_ticks(low: float, high: float, days_apart: float) -> Ticks:
    """Months are counted from the year 0, so that the marks fall on round years."""
    step = next(months for months in _MONTHS if months * 30.5 >= days_apart)
    first, last = np.array([low, high]).astype("M8[D]").astype("M8[M]").astype(int) + _MONTHS_TO_1970
    months = np.arange(math.ceil(first / step) * step, last + 1, step) - _MONTHS_TO_1970
    days = months.astype("M8[M]").astype("M8[D]").astype(float).tolist()
    label_length = len("2024-03" if step < 12 else "2024")
    return [(day, show_time(day)[:label_length]) for day in days if day >= low]


class LevelAxis(Axis):
    """Level n lies at n."""

    def __init__(self, title: str, levels: Sequence[str]) -> None:
        super().__init__(title, -0.5, len(levels) - 0.5)
        self._levels = levels

    def ticks(self, most: int) -> Ticks:
        return [(float(place), level) for place, level in enumerate(self._levels)]


def axis_of(feature: Feature, values: Floats, padding: float = 0.05) -> Axis:
    """An axis that holds these numbers or times."""
    low, high = float(values.min()), float(values.max())
    if feature.type == "datetime":
        return TimeAxis(feature.name, low, high, padding, feature.spelling == "time")
    return Axis(feature.name, low, high, padding, whole=bool(np.all(values == np.trunc(values))))
