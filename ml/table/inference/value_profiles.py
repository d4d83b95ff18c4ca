"""Summing up a column of numbers or times, exactly, with one batch of it in memory at a time."""

import math

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.features.schema import Feature
from ml.table.formats.totals import LastValue
from ml.table.inference.identifiers import counts_rows, numbers_are_ids
from ml.table.inference.profile import ColumnProfile, Histogram
from ml.table.inference.sorting import Sorter

_BINS, _EDGE_DIGITS = 20, 14
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_QUANTILE_NAMES = [f"{share:g}" for share in _QUANTILES]


class Summary:
    """It is given a column's known values in batches."""

    def __init__(self, rows: int) -> None:
        self.count, self._rows, self._sorter = 0, rows, Sorter(rows)
        self._low, self._high, self._are_whole = math.inf, -math.inf, True
        # In shares of twice the rows, so that no sum of huge numbers overflows.
        self._sum = 0.0
        self._first = self._latest = np.empty(0)
        self._largest_before = 0.0

    def add(self, known: Floats, places: int | None) -> None:
        """`places` is the most decimal places that any has, if that is known."""
        if not len(known):
            return
        if self.count:
            self._largest_before = max(abs(self._low), abs(self._high))
        else:
            self._first = known
        low, high = float(known.min()), float(known.max())
        self._sorter.add(known, low, high, places)
        self._low, self._high, self._latest = min(self._low, low), max(self._high, high), known
        self.count += len(known)
        shares = 2 * self._rows
        self._sum += float(known.sum() / shares if max(-low, high) < 1e290 else (known / shares).sum())
        if self._are_whole and places != 0:
            self._are_whole = low.is_integer() and bool(np.all(known == np.trunc(known)))

    def last_value(self) -> LastValue | None:
        """In those shares. None if too few values are not zero for a sum to mean anything."""
        if np.count_nonzero(self._first) <= 3:
            return None
        others, shares = self._latest[:-1], 2 * self._rows
        largest = max(self._largest_before, -others.min(initial=0), others.max(initial=0))
        last = float(self._latest[-1]) / shares
        return LastValue(last, self._sum - last, float(largest) / shares)

    def profile(self, feature: Feature) -> ColumnProfile:
        profile = ColumnProfile(
            name=feature.name,
            type=feature.type,
            missing=self._rows - self.count,
            distinct=0,
            spelling=feature.spelling,
            missing_markers=sorted(feature.missing_markers),
        )
        if not self.count:
            return profile
        show, low, high = feature.show, self._low, self._high
        mean = 2 * min(max(self._sum * (self._rows / self.count), low / 2), high / 2)
        profile.min, profile.max, profile.mean = show(low), show(high), show(mean)
        edges = self._edges(_BINS)
        profile.distinct, quantiles, counts = self._survey(edges)
        if profile.distinct < _BINS:
            edges = self._edges(profile.distinct)
            _, _, counts = self._survey(edges)
        profile.quantiles = dict(zip(_QUANTILE_NAMES, map(show, quantiles.tolist()), strict=True))
        profile.histogram = Histogram(edges=list(map(show, edges.tolist())), counts=counts.tolist())
        if feature.type == "numeric":
            profile.whole_numbers = self._are_whole
            profile.identifier = numbers_are_ids(profile) or counts_rows(profile, self._first)
        return profile

    def _edges(self, bins: int) -> Floats:
        """Rounded, since a 3 belongs above the edge 3, and would fall below 3.0000000000000004."""
        low, high = self._low, self._high
        inner = _blend(low, high, np.arange(1, bins) / bins).tolist()
        places = _EDGE_DIGITS - math.ceil(math.log10(max(-low, high) or 1))
        return np.array([low, *sorted(min(max(round(edge, places), low), high) for edge in inner), high])

    def _survey(self, edges: Floats) -> tuple[int, Floats, Ints]:
        """The number of different values, the quantiles, and the count between each two edges."""
        places = _QUANTILES * (self.count - 1)
        ranks = np.array([np.floor(places), np.ceil(places)], np.int64)
        neighbours, below = np.empty(ranks.shape), np.zeros(len(edges), np.int64)
        distinct, passed, previous = 0, 0, None
        for run in self._sorter:
            distinct += int(run.values[0] != previous) + int(np.count_nonzero(run.values[1:] != run.values[:-1]))
            here = (ranks >= passed) & (ranks < passed + run.size)
            neighbours[here] = run.at(ranks[here] - passed)
            below += run.below(edges)
            passed, previous = passed + run.size, run.values[-1]
        # The last bin includes its upper edge.
        below[-1] = self.count
        return distinct, _blend(neighbours[0], neighbours[1], places % 1), below[1:] - below[:-1]


def _blend(low: Floats | float, high: Floats | float, shares: Floats) -> Floats:
    """In halves, so that huge numbers do not overflow."""
    low, high = low / 2, high / 2
    return np.asarray(2 * np.minimum(np.maximum(low * (1 - shares) + high * shares, low), high))
