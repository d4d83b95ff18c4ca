"""Axes: where a value lies between two ends, and which values are marked."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Feature
from ml.plots.wording import thousands
from ml.table.cells.times import show_time

Ticks = list[tuple[float, str]]

_DAY = 86_400
_SECONDS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_DAYS = (1, 2, 4, 7, 14)
_MONTHS = (1, 2, 3, 6, *(12 * years * 10**power for power in range(5) for years in (1, 2, 5)))
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896


class Axis:
    """Works in units of a power of two near its ends, so that neither 1e308 nor 1e-320 overflows."""

    def __init__(self, title: str, low: float, high: float, padding: float = 0.0, whole: bool = False) -> None:
        self.title, self._whole = title, whole
        self._exponent = math.frexp(max(abs(low), abs(high)))[1]
        low, high = math.ldexp(low, -self._exponent), math.ldexp(high, -self._exponent)
        margin = max(padding * (high - low), 1e-15) if high > low else abs(low) / 10 or 1.0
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
        rough = max((high - low) / most * Decimal("0.999"), Decimal(int(self._whole))) or Decimal(1)
        step = next(step for m in (1, 2, 5, 10) if (step := Decimal(m).scaleb(rough.adjusted()).normalize()) >= rough)
        marks = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
        size = float(max(abs(low), abs(high)))
        plain, commas = 1e-4 < size < 1e12, thousands(size)
        labels = (f"{mark:{commas}f}" if plain else f"{mark.normalize():e}".replace("e+", "e") for mark in marks)
        pairs = zip(marks, labels, strict=True)
        return list({float(mark): label.replace("-", "−") if mark else "0" for mark, label in pairs}.items())


class PercentAxis(Axis):
    def ticks(self, most: int) -> Ticks:
        return [(value, f"{100 * value:g}%") for value, _ in super().ticks(most)]


class TimeAxis(Axis):
    """Of days since 1970."""

    def __init__(self, title: str, low: float, high: float, padding: float, time_of_day: bool) -> None:
        spare = 0.0 if high > low else 1 / 24 if time_of_day else 1.0
        super().__init__(title, low - spare, high + spare, padding)
        self._time_of_day = time_of_day

    def ticks(self, most: int) -> Ticks:
        limits = (0, 1 - 1e-6) if self._time_of_day else (_FIRST_DAY, _LAST_DAY)
        low, high = np.clip(self.values(np.array([0.0, 1.0])), *limits).tolist()
        rough = (high - low) / most
        if rough > _DAYS[-1]:
            step = next(months for months in _MONTHS if months * 30.5 >= rough)
            first, last = np.array([low, high]).astype("M8[D]").astype("M8[M]").astype(int) + 1970 * 12
            months = (np.arange(-(-first // step) * step, last + 1, step) - 1970 * 12).astype("M8[M]")
            days = months.astype("M8[D]").astype(float).tolist()
            return [(day, show_time(day)[: 7 if step < 12 else 4]) for day in days if day >= low]
        steps = (0.001, 0.01, 0.1, *_SECONDS, *(_DAY * days for days in _DAYS))
        seconds = next(step for step in steps if step >= rough * _DAY)
        counts = range(math.ceil(low * _DAY / seconds), math.floor(high * _DAY / seconds) + 1)
        return [(day, self._label(day, seconds)) for day in (count * seconds / _DAY for count in counts)]

    def _label(self, day: float, step: float) -> str:
        label = show_time(day, self._time_of_day).replace("T", " ")
        return label.removesuffix(":00") if step >= 60 else label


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
