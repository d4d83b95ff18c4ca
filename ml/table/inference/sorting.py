"""Putting a column's numbers in order, which is most of the work of a profile, in memory that does not grow with it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ml.base.arrays import Floats, Ints, Records
from ml.base.kernels import kernel
from ml.base.spool import Span, Spool
from ml.base.threads import spans

_FEW = 5000
# Counting takes a byte for each number that could lie between the least and the greatest.
_WIDEST_RANGE, _RANGE_PER_ROW = 1 << 25, 64
_BYTE_VALUES = 256
# Up to this size, a number times its scale rounds to the digits that it was written with.
_LARGEST_DIGITS = 2**50
_AT_ONCE, _LONGEST_RUN = 1 << 18, 1 << 20
_VALUE_BYTES = 8


class Run(NamedTuple):
    """Values in order. `ends` has for each how many there are up to its last, if that is not one for each."""

    values: Floats
    ends: Ints | None = None

    @property
    def size(self) -> int:
        return len(self.values) if self.ends is None else int(self.ends[-1])

    def at(self, ranks: Ints) -> Floats:
        return self.values[ranks if self.ends is None else self.ends.searchsorted(ranks, "right")]

    def below(self, bounds: Floats) -> Ints:
        places = self.values.searchsorted(bounds)
        return places if self.ends is None else np.where(places, self.ends[places - 1], 0)


class Sorter:
    """Decimals within a narrow range are counted, which is several times as fast. Others are sorted and merged."""

    def __init__(self, rows: int) -> None:
        self._widest = min(_RANGE_PER_ROW * rows, _WIDEST_RANGE) if rows >= _FEW else 0
        self._counts, self._least, self._places = np.empty(0, np.uint8), 0.0, 0
        # The digits of a number, once for each time that its count has run over.
        self._carried = np.empty(0)
        self._held: Floats | None = None
        self._spool: Spool | None = None
        self._spans: list[Span] = []

    def add(self, values: Floats, low: float, high: float, places: int | None) -> None:
        """`places` is the most decimal places that any has, if that is known."""
        if places is not None and self._make_room(low, high, places):
            carried = np.empty(len(values))
            carries = _count(values, 10.0**self._places, self._least, self._counts, carried)
            self._carried = np.concatenate([self._carried, carried[:carries]])
            return
        self._widest = 0
        for run in self._counted():
            for ranks in spans(run.size, _LONGEST_RUN):
                self._add_sorted(run.at(np.arange(ranks.start, ranks.stop)))
        self._counts = self._counts[:0].copy()
        # On some processors polars sorts a long column three times as fast as numpy.
        self._add_sorted(np.sort(values) if len(values) < _FEW else pl.Series(values).sort().to_numpy())

    def __iter__(self) -> Iterator[Run]:
        """All the values. One may go on from the end of a run into the next."""
        if self._held is None:
            return self._counted()
        return map(Run, self._merged(self._held, self._spool) if self._spool else [self._held])

    def _make_room(self, low: float, high: float, places: int) -> bool:
        if not self._widest or (len(self._counts) and places > self._places):
            return False
        self._places = max(places, self._places)
        least, greatest = np.rint(low * 10.0**self._places), np.rint(high * 10.0**self._places)
        if len(self._counts):
            if self._least <= least and greatest < self._least + len(self._counts):
                return True
            least, greatest = min(least, self._least), max(greatest, self._least + len(self._counts) - 1)
        if greatest - least >= self._widest or max(-least, greatest) >= _LARGEST_DIGITS:
            return False
        counts = np.zeros(int(greatest - least) + 1, np.uint8)
        counts[max(int(self._least - least), 0) :][: len(self._counts)] = self._counts
        self._counts, self._least = counts, least
        return True

    def _counted(self) -> Iterator[Run]:
        carried = np.sort((self._carried - self._least).astype(np.int64))
        for start in range(0, len(self._counts), _AT_ONCE):
            low_bytes = self._counts[start : start + _AT_ONCE]
            carries = carried[slice(*carried.searchsorted([start, start + _AT_ONCE]))] - start
            is_used = low_bytes != 0
            is_used[carries] = True
            if len(used := np.flatnonzero(is_used)):
                ends = low_bytes[used].cumsum(dtype=np.int64)
                if len(carries):
                    ends += _BYTE_VALUES * carries.searchsorted(used, "right")
                yield Run((used + (self._least + start)) / 10.0**self._places, ends)

    def _add_sorted(self, values: Floats) -> None:
        if self._held is not None:
            self._spool = self._spool or Spool()
            self._spans.append(self._spool.add(self._held.data))
        self._held = values

    def _merged(self, held: Floats, spool: Spool) -> Iterator[Floats]:
        """Each step takes the values up to the lowest end of the runs' windows."""
        unread, windows = list(self._spans), [*[np.empty(0)] * len(self._spans), held]
        window_bytes = max(_AT_ONCE // len(unread), 1) * _VALUE_BYTES
        while True:
            for run, (start, size) in enumerate(unread):
                if size and not len(windows[run]):
                    windows[run] = np.frombuffer(spool.read(start, taken := min(size, window_bytes)))
                    unread[run] = Span(start + taken, size - taken)
            if not any(map(len, windows)):
                return
            bound = min(window[-1] for window in windows if len(window))
            cuts = [window.searchsorted(bound, "right") for window in windows]
            # This kind of sort merges the runs that it finds.
            yield np.sort(np.concatenate([one[:cut] for one, cut in zip(windows, cuts, strict=True)]), kind="stable")
            windows = [window[cut:] for window, cut in zip(windows, cuts, strict=True)]


@kernel
def _count(values: Floats, scale: float, least: float, counts: Records, carried: Floats) -> int:
    """In bytes, which the cache holds four times as many of. Gives how many counts ran over."""
    carries = 0
    for value in values:
        digits = np.rint(value * scale)
        place = np.uint32(digits - least)
        counts[place] += 1
        if not counts[place]:
            carried[carries] = digits
            carries += 1
    return carries
