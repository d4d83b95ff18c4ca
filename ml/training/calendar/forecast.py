"""Whether the target moves over time, and what would have foretold it best: its mean, its recent level or its trend."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ml.base.arrays import Floats, Ints
from ml.training.calendar.statistics import NOTHING, Groups, chance, chance_of_groups, chance_of_slope, squares

_MOST_STRETCHES, _FEWEST_ROWS = 128, 5
# How often noise may pass for a change over time. Losing a real one costs more than keeping a false one.
_FALSE_ALARMS = 0.03
_STRAIGHT_UNLESS = 0.01
# As in forward evaluation: forecasts start once this share of the rows is known, and reach over that share.
_KNOWN_FIRST, _HORIZON = 0.4, 0.12
_MOST_FORECASTS = 40
# Where the course is not straight, a trend must have won so many of the forecasts, since it can go far wrong.
_STEADY_WINS = 0.8
# The best of several windows wins a little by luck, so its error must be under this share of the mean's.
_HELD_BELOW = 0.95
_NEWTON_STEPS = 6


@dataclass(frozen=True)
class Forecast:
    """`starts` are the first dates of stretches of about equal rows, and the recent level is of the last `window`."""

    starts: Floats
    window: int
    is_straight: bool
    mean_wins: bool
    trend_wins: bool


def forecast(days: Floats, lines: Floats, weights: Floats, shares: Floats | None) -> Forecast | None:
    """None if nothing moves. The rows are in the order of their `days`. With `shares`, a trend is in the log-odds."""
    starts = np.unique(days[_even_cuts(len(days), min(_MOST_STRETCHES, len(days) // _FEWEST_ROWS))])
    stretches = Groups(np.searchsorted(starts, days, side="right") - 1)
    moving = _moving_lines(lines, stretches, weights)
    if not len(moving):
        return None
    lines, shares = lines[moving], None if shares is None else shares[moving]
    history = _History(stretches.means(days, weights), stretches.means(lines, weights), stretches.sums(weights), shares)
    noise = squares(lines, weights) - squares(history.means, history.sizes)

    windows = [2**power for power in range(max(stretches.count // 2, 1).bit_length())]
    held = np.array([history.losses(history.recent_levels(window)) for window in windows])
    best = int(held.sum(axis=1).argmin())
    mean, trend = history.losses(history.recent_levels(stretches.count)), history.losses(history.trends(history.known))
    is_straight = history.is_straight(noise, len(days))
    is_steady = is_straight or np.mean(trend < held[best]) >= _STEADY_WINS
    trend_wins = is_steady and trend.sum() <= min(held[best].sum(), mean.sum())
    mean_wins = not trend_wins and _HELD_BELOW * mean.sum() < held[best].sum()
    return Forecast(starts, windows[best], is_straight, bool(mean_wins), bool(trend_wins))


def _even_cuts(count: int, parts: int) -> Ints:
    return np.arange(parts) * count // parts


def _moving_lines(lines: Floats, stretches: Groups, weights: Floats) -> Ints:
    """A slope, a slow swing and a short spell each show best in a test of their own."""
    if stretches.count < 2:
        return np.empty(0, np.int64)
    chances = [chance_of_slope(lines, stretches.of.astype(np.float64), weights)]
    for parts in (4, 16, _MOST_STRETCHES):
        chances.append(chance_of_groups(lines, Groups(stretches.of * parts // stretches.count), weights))
    return np.flatnonzero(np.min(chances, axis=0) * len(chances) * len(lines) < _FALSE_ALARMS)


class _History:
    """The stretches' `means` by line. A forecast is made after each of several of them, from those `known` by then."""

    def __init__(self, days: Floats, means: Floats, sizes: Floats, shares: Floats | None) -> None:
        self._times, self.means, self.sizes, self._shares = (days - days.mean()) / days.std(), means, sizes, shares
        count = len(days)
        first = max(round(_KNOWN_FIRST * count), min(2, count - 1))
        self._origins = np.unique(np.linspace(first, count - 1, _MOST_FORECASTS).round())[:, None]
        self._ahead = np.arange(count) - self._origins
        self.known = sizes * (self._ahead < 0)
        self._tested = sizes * (self._ahead >= 0) * (self._ahead < _HORIZON * count)

    def losses(self, forecasts: Floats) -> Floats:
        """For each origin. `forecasts` are by line, origin and stretch."""
        return np.asarray((np.square(self.means[:, None] - forecasts) * self._tested).sum(axis=(0, 2)))

    def recent_levels(self, window: int) -> Floats:
        weights = self.known * (self._ahead >= -window)
        return np.asarray(self.means @ weights.T / weights.sum(axis=1))[..., None]

    def trends(self, weights: Floats) -> Floats:
        if self._shares is None:
            return self._straight_lines(self.means[:, None], weights)
        shares = self._shares[:, None]
        observed = np.clip(shares + self.means[:, None], 0.0, 1.0)
        scores = logit(np.clip(shares, NOTHING, 1 - NOTHING))
        for _ in range(_NEWTON_STEPS):
            expected = expit(scores)
            curvature = expected * (1 - expected) + NOTHING
            scores = self._straight_lines(scores + (observed - expected) / curvature, weights * curvature)
        return np.asarray(expit(scores) - shares)

    def is_straight(self, noise: Floats, rows: int) -> bool:
        """Whether the stretches stray from one trend no further than the `noise` within them would make them."""
        strays = self.means - self.trends(self.sizes[None])[:, 0]
        count, chances = len(self.sizes), []
        for parts in (8, _MOST_STRETCHES):
            pooled = Groups(np.arange(count) * parts // count)
            explained = squares(pooled.means(strays, self.sizes), pooled.sums(self.sizes))
            chances.append(chance(explained, pooled.count - 2, noise, rows - count))
        return bool(np.min(chances) * np.size(chances) > _STRAIGHT_UNLESS)

    def _straight_lines(self, values: Floats, weights: Floats) -> Floats:
        """By least squares along the last axis."""
        shares = weights / weights.sum(axis=-1, keepdims=True)

        def mean(terms: Floats) -> Floats:
            return np.asarray((terms * shares).sum(axis=-1, keepdims=True))

        times = self._times - mean(self._times)
        return np.asarray(mean(values) + times * mean(times * values) / (mean(times**2) + NOTHING))
