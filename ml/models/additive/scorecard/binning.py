"""Joining a feature's small pieces into a few bins, whose event rates move one way or turn once."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ml.base.arrays import Floats, Ints

# In log-likelihood: what each further bin must gain, and what a turn must.
_COST_OF_A_BIN, _COST_OF_A_TURN = 0.5, 2.0
_MOST_PIECES = 40


class Counts(NamedTuple):
    """The weight of all rows, and of the positive ones, in each piece or bin."""

    rows: Floats
    events: Floats

    def joined(self, bin_of: Ints) -> "Counts":
        size = int(bin_of.max()) + 1
        return Counts(*(np.asarray(np.bincount(bin_of, side, size), np.float64) for side in self))

    def log_odds(self) -> Floats:
        """Of the positive class. Where one class has no rows, each gets half a row more."""
        events, others = self.events, np.maximum(self.rows - self.events, 0.0)
        padding = 0.5 * ((events < 1e-9) | (others < 1e-9))
        return np.asarray(np.log((events + padding) / (others + padding)))


class Rules(NamedTuple):
    """`sign` is the way in which the rates must move, or 0 for either way with one turn."""

    most_bins: int
    least_rows: float
    sign: float


def bins_of_numbers(pieces: Counts, rules: Rules) -> Ints:
    """Each piece's bin, for the greatest likelihood."""
    spans = _Spans(pieces, rules.least_rows)
    signs = (rules.sign,) if rules.sign else (1.0, -1.0)
    _, starts = max(spans.best(sign, rules.most_bins, may_turn=not rules.sign) for sign in signs)
    return np.searchsorted(starts, np.arange(len(pieces.rows)), side="right") - 1


def bins_of_levels(levels: Counts, rules: Rules) -> Ints:
    """Levels are put in the order of their rates, rare ones drawn towards the mean, and then cut as numbers are."""
    mean = (levels.events.sum() + 0.5) / (levels.rows.sum() + 1.0)
    prior_rows = 2.0 / (mean * (1 - mean))
    order = np.argsort((levels.events + mean * prior_rows) / (levels.rows + prior_rows), kind="stable")
    piece_of = np.argsort(order)
    if len(order) > _MOST_PIECES:
        before = np.cumsum(levels.rows[order]) - levels.rows[order] / 2
        piece_of = np.unique(before * _MOST_PIECES // (before[-1] or 1.0), return_inverse=True)[1][piece_of]
    return bins_of_numbers(levels.joined(piece_of), rules._replace(sign=1.0))[piece_of]


def _sums_of_runs(amounts: Floats) -> Floats:
    """By a run's start and its end."""
    running = np.append(0.0, np.cumsum(amounts))
    return np.asarray(np.maximum(running - running[:, None], 0.0))


class _Spans:
    """Every run of pieces, as a matrix by its start and its end."""

    def __init__(self, pieces: Counts, least_rows: float) -> None:
        rows, events = _sums_of_runs(pieces.rows), _sums_of_runs(pieces.events)
        others, rates = np.maximum(rows - events, 0.0), events / np.where(rows > 0, rows, 1.0)
        likelihoods = xlogy(events, rates) + xlogy(others, np.maximum(1 - rates, 1e-300)) - _COST_OF_A_BIN
        self._gains = np.where(rows >= least_rows * (1 - 1e-12), likelihoods, -np.inf)
        # By the start of one run, its end, and the end of the next. The log-odds may be padded, so both must agree.
        by_rate, by_odds = (np.sign(one - one[:, :, None]) for one in (rates, Counts(rows, events).log_odds()))
        self._moves = np.where(by_rate == by_odds, by_rate, 0.0)

    def best(self, sign: float, most_bins: int, may_turn: bool) -> tuple[float, list[int]]:
        """The total gain and the bins' starts, by dynamic programming. A state: whether it turned, the last bin."""
        size = len(self._gains)
        onwards, back = (np.where(self._moves == way, 0.0, -np.inf) for way in (sign, -sign))
        totals = np.full((2, size, size), -np.inf)
        totals[0, 0] = self._gains[0]
        best, trails = (float(totals[0, 0, -1]), 0, 0, 0), list[Ints]()
        for count in range(1, most_bins):
            straight = np.stack([totals[0][..., None] + onwards, np.full(onwards.shape, -np.inf)])
            turning = totals[0] - (_COST_OF_A_TURN if may_turn else np.inf)
            turned = np.stack([turning, totals[1]])[..., None] + back
            ways = np.stack([straight, turned]).reshape(2, 2 * size, size, size)
            trails.append(ways.argmax(axis=1))
            totals = ways.max(axis=1) + self._gains
            has_turned, start = divmod(int(totals[:, :, -1].argmax()), size)
            if not totals[has_turned, start, -1] > best[0] and count > 2:
                break
            best = max(best, (float(totals[has_turned, start, -1]), count, has_turned, start))
        total, count, has_turned, start = best
        starts, end = [start], size - 1
        for trail in reversed(trails[:count]):
            (has_turned, start), end = divmod(int(trail[has_turned, start, end]), size), start
            starts.append(start)
        return total, starts[::-1]
