"""Choosing the terms of each date, by quick tests on what the other columns leave unexplained."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ml.base.arrays import Floats
from ml.features.calendar.course import Moment, Periods, period_starts
from ml.features.calendar.cycles import PartName
from ml.features.calendar.derivation import Calendar
from ml.features.calendar.parts import Part
from ml.models.kind import Algorithm
from ml.models.params import Params
from ml.table.cells.columns import Column
from ml.training.calendar.forecast import Forecast, forecast
from ml.training.calendar.recurrence import recurring_parts
from ml.training.calendar.remainder import Remainder, remainder_of, standardised
from ml.training.calendar.statistics import centred, chance_of_slope, slopes
from ml.training.examples import Examples
from ml.training.options import TrainingOptions

# With fewer known dates, no test could tell anything, and the date stays a plain number.
_FEWEST_ROWS = 40
_FEWEST_PERIODS, _MOST_PERIODS = 8, 32
# Two dates that are correlated by this much tell the same time.
_TOGETHER = 0.9
_FALSE_ALARMS = 0.01
# Pairs are looked for among so many dates.
_MOST_PAIRED = 20
_FOR_LINES: set[PartName] = {"hour", "weekday", "month", "day of year"}
# A model that can cut a number anywhere learns these best as numbers, since neighbours then share their evidence.
_FINE_PARTS: set[PartName] = {"time of day", "day of year"}


def choose_calendars(
    examples: Examples, algorithm: Algorithm, params: Params, request: TrainingOptions
) -> dict[str, Calendar]:
    columns = list(examples.features.values())
    free = [column for column in columns if request.calendar and column.name not in request.ordered_features]
    dates = [column for column in free if _is_candidate(column, algorithm.fits_lines)]
    if not dates:
        return {}
    others = [column for column in columns if column.type in ("numeric", "categorical") or column.spelling == "time"]
    remainder = remainder_of(examples, others, algorithm.fits_lines, request.seed)
    paired, remainder = _without_intervals(dates, remainder)
    chosen = {}
    for column in dates:
        is_needed = column.name in paired or params.depends_on(column.name)
        chooser = _Chooser(column, algorithm.fits_lines, is_needed, _is_clock(column, examples, remainder))
        calendar, remainder = chooser.choose(remainder)
        if calendar:
            chosen[column.name] = calendar
    if len(chosen) == len(columns) and not any(calendar.course or calendar.parts for calendar in chosen.values()):
        # A model needs a term.
        chosen[dates[0].name] = Calendar(dates[0].zone, _cautious(dates[0], algorithm.fits_lines))
    return chosen


def _is_candidate(column: Column, fits_lines: bool) -> bool:
    """A model that can cut a time of day anywhere has no use for its hour."""
    if column.type != "datetime" or (column.spelling == "time" and not fits_lines):
        return False
    return bool(np.count_nonzero(~np.isnan(column.values)) >= _FEWEST_ROWS)


def _without_intervals(dates: list[Column], remainder: Remainder) -> tuple[set[str], Remainder]:
    """The dates that matter by how far apart they are, as an order's and its delivery's do, and what that leaves."""
    paired, weights = set[str](), remainder.weights
    for first, second in combinations(dates[:_MOST_PAIRED], 2):
        start, end = first.values[remainder.rows], second.values[remainder.rows]
        interval = centred(standardised(end - start), weights)
        if _move_together(start, end) and _is_telling(remainder.lines, interval, weights):
            paired |= {first.name, second.name}
            lines = remainder.lines - slopes(remainder.lines, interval, weights) * interval
            remainder = replace(remainder, lines=lines)
    return paired, remainder


def _is_clock(column: Column, examples: Examples, remainder: Remainder) -> bool:
    """Whether the rows to be predicted are known to have later dates. A date of birth would not."""
    times = examples.ties.times
    return times is not None and _move_together(column.values[remainder.rows], times[remainder.rows])


def _move_together(first: Floats, second: Floats) -> bool:
    known = np.isfinite(first) & np.isfinite(second)
    return bool(known.any() and np.mean(standardised(first[known]) * standardised(second[known])) > _TOGETHER)


def _is_telling(lines: Floats, values: Floats, weights: Floats) -> bool:
    return bool(chance_of_slope(lines, values, weights).min() * len(lines) < _FALSE_ALARMS)


def _cautious(column: Column, fits_lines: bool) -> Moment:
    """For a date that must stay though it showed no change. Trees are kept from the luck of the last few rows."""
    return Moment(float(np.nanmax(column.values) if fits_lines else np.nanmedian(column.values)))


@dataclass(frozen=True)
class _Chooser:
    """`is_needed` says that the date must stay a number, for the sake of a setting or of another date."""

    column: Column
    fits_lines: bool
    is_needed: bool
    is_clock: bool

    def choose(self, remainder: Remainder) -> tuple[Calendar | None, Remainder]:
        """Also gives what the date's parts leave for the next date, which may well have the same weekday."""
        column, days = self.column, self.column.values[remainder.rows]
        # Gaps sort last.
        places = np.argsort(days, kind="stable")[: np.count_nonzero(~np.isnan(days))]
        if len(places) < _FEWEST_ROWS:
            return None, remainder
        if column.spelling == "time":
            return self._of_time_of_day(days, remainder), remainder
        days, known = days[places], remainder.take(places)
        candidates = _FOR_LINES if self.fits_lines else _FOR_LINES | _FINE_PARTS
        names, left = recurring_parts(days, column.zone, known, candidates, not self.fits_lines)
        course = self._course(days, replace(known, lines=left))
        if not (course or names) and self._gaps_tell(remainder):
            course = _cautious(column, self.fits_lines)
        lines = remainder.lines.copy()
        lines[:, places] = left
        return Calendar(column.zone, course, tuple(map(self._part, names))), replace(remainder, lines=lines)

    def _of_time_of_day(self, times: Floats, remainder: Remainder) -> Calendar | None:
        """Each row counts as a day of its own. The time's straight line has been taken out with the other columns."""
        places = np.flatnonzero(~np.isnan(times))
        days = 2 * places + times[places]
        names, _ = recurring_parts(days, self.column.zone, remainder.take(places), {"hour"}, learns_interactions=False)
        if not names:
            return None
        return Calendar(self.column.zone, Moment() if self.is_needed else None, (self._part("hour"),))

    def _part(self, name: PartName) -> Part:
        part = Part(name, self.column.zone)
        return part if name in _FINE_PARTS and not self.fits_lines else part.seeing(self.column.values)

    def _gaps_tell(self, remainder: Remainder) -> bool:
        gaps = np.isnan(self.column.values[remainder.rows]).astype(np.float64)
        return _is_telling(remainder.with_interactions(remainder.lines), gaps, remainder.weights)

    def _course(self, days: Floats, known: Remainder) -> Moment | Periods | None:
        last = float(np.nanmax(self.column.values))
        if self.is_needed:
            return Moment(None if self.fits_lines else last)
        shares = known.shares if self.fits_lines else None
        found = forecast(days, known.with_interactions(known.lines), known.weights, shares)
        if found is None or (found.mean_wins and self.is_clock):
            return None
        if self.fits_lines and (found.trend_wins or found.is_straight):
            return Moment(None if found.trend_wins else last)
        # To a model that has learned what a gap means, a date after training must not look like one.
        if found.mean_wins and not np.isnan(self.column.values).any():
            return Periods(_periods(found, last_alone=False), last, "mean")
        if self.fits_lines:
            return Periods(_periods(found, last_alone=True), last, "hold")
        return Moment(float(found.starts[-found.window]))


def _periods(found: Forecast, last_alone: bool) -> tuple[float, ...]:
    """Their starts. `last_alone` makes the last one the window of the recent level, and the others about as long."""
    count = len(found.starts)
    width = math.ceil(count / _MOST_PERIODS)
    if last_alone:
        width = max(width, min(found.window, count // _FEWEST_PERIODS))
    last = count - (found.window if last_alone else width)
    starts = found.starts[last:0:-width][::-1]
    # Whole days read better.
    return period_starts(np.floor(starts) if np.diff(found.starts).min() >= 1 else starts)
