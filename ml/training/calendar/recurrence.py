"""Which parts of the calendar have an effect that comes back. One stormy Tuesday, or one busy June, is not enough."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.features.calendar.cycles import PartName
from ml.features.calendar.parts import Part
from ml.table.cells.times import Zone
from ml.training.calendar.remainder import Remainder
from ml.training.calendar.statistics import NOTHING, Groups, centred, chance, shrunk_means, slopes, squares

# How often noise may pass for a part.
_FALSE_ALARMS = 0.003
_MINUTES_TOGETHER = 15
# In days, for each part: rows of one position that lie further apart than this are of different visits to it.
_LONGEST_VISIT: dict[PartName, float] = {
    "hour": 0.5,
    "weekday": 3,
    "month": 180,
    "day of year": 180,
    "time of day": 0.5,
}
# A finer part is tried only on what the coarser one leaves.
_ORDER: tuple[PartName, ...] = ("hour", "weekday", "month", "day of year", "time of day")


def recurring_parts(
    days: Floats, zone: Zone, remainder: Remainder, candidates: set[PartName], learns_interactions: bool
) -> tuple[list[PartName], Floats]:
    """The parts, and the lines that they leave. The rows are in the order of their `days`."""
    positions = {name: Part(name, zone).positions(days) for name in _ORDER if name in candidates}
    if "time of day" in positions:
        positions["time of day"] //= _MINUTES_TOGETHER
    finder = _Finder(days, remainder)
    chosen = finder.choose(positions)
    # A strong part can hide a weak one, until it is taken out.
    if chosen:
        chosen += finder.choose({name: places for name, places in positions.items() if name not in chosen})
    # A weekend's hours may go otherwise than a weekday's. That is no change over time, and some models can learn it.
    if "weekday" in positions and np.ptp(positions["weekday"]) and np.ptp(positions["hour"]):
        hours_of_week = 24 * positions["weekday"] + positions["hour"]
        if finder.takes(hours_of_week, _LONGEST_VISIT["hour"]) and learns_interactions:
            chosen += ["hour", "weekday"]
    return [name for name in _ORDER if name in chosen], finder.lines


class _Finder:
    def __init__(self, days: Floats, remainder: Remainder) -> None:
        self._days, self._remainder, self.lines = days, remainder, remainder.lines

    def choose(self, positions: dict[PartName, Ints]) -> list[PartName]:
        return [
            name
            for name, places in positions.items()
            if not (name == "time of day" and _is_on_the_hour(places)) and self.takes(places, _LONGEST_VISIT[name])
        ]

    def takes(self, positions: Ints, longest_visit: float) -> bool:
        """Whether these positions differ in the same way at each visit. If so, their effect is taken out."""
        days, weights = self._days, self._remainder.weights
        starts_visit = (np.diff(positions) != 0) | (np.diff(days) > longest_visit)
        visits = Groups(np.cumsum(np.append(0, starts_visit)))
        levels = Groups(positions[np.append(True, starts_visit)])
        # At least half of the positions must have been seen again.
        if levels.count < 2 or visits.count < 1.5 * levels.count:
            return False
        lines = self._remainder.with_interactions(self.lines)
        sizes = visits.sums(weights)
        chances = _chance_of_pattern(visits.means(lines, weights), visits.means(days, weights), sizes, levels)
        if chances.min() * len(chances) > _FALSE_ALARMS:
            return False
        levels = Groups(positions)
        steady = _without_trend(self.lines, days, weights, levels)
        self.lines = self.lines - shrunk_means(centred(steady, weights), levels, weights)
        return True


def _is_on_the_hour(quarters: Ints) -> bool:
    return not (quarters % (60 // _MINUTES_TOGETHER)).any()


def _chance_of_pattern(means: Floats, days: Floats, sizes: Floats, levels: Groups) -> Floats:
    """An analysis of variance whose units are visits, since the rows of one visit share its luck."""
    # For the same reason, a crowded visit counts for no more than a usual one.
    weights = np.minimum(sizes / np.median(sizes), 1.0)
    degrees_left = len(weights) - levels.count - 2
    means = centred(_without_trend(means, days, weights, levels), weights)
    # A level that wanders makes neighbours alike, so only what is new in each visit counts.
    strays = (means - levels.spread(levels.means(means, weights))) * np.sqrt(weights)
    memory = (strays[:, 1:] * strays[:, :-1]).sum(axis=1) / (np.square(strays).sum(axis=1) + NOTHING)
    # A short series understates its memory.
    memory = np.clip(memory + (1 + 3 * memory) / max(degrees_left, 1), 0.0, 1.0)[:, None]
    news = means.copy()
    news[:, 1:] -= memory * means[:, :-1]
    news[:, :1] *= np.sqrt(1 - memory**2)
    news = centred(news, weights)
    explained = squares(levels.means(news, weights), levels.sums(weights))
    return chance(explained, levels.count - 1, squares(news, weights) - explained, degrees_left)


def _without_trend(lines: Floats, days: Floats, weights: Floats, levels: Groups) -> Floats:
    """Growth would make each December look better than its January. It is measured between like positions."""
    days = centred(days, weights)
    return lines - slopes(lines, days - levels.spread(levels.means(days, weights)), weights) * days
