"""How far new rows are from those of training, by the population stability index (PSI)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats, Ints
from ml.features.schema import Feature

# The usual mark of a shift that matters.
PSI_LIMIT = 0.2
_Z = NormalDist().inv_cdf(0.999)
_MOST_BINS = 10
_MOST_LEVELS = 20
_ROWS_PER_BIN = 5


class Bin(TypedDict):
    """The shares of the training rows and of the new ones."""

    label: str
    expected: float
    actual: float


class Shift(TypedDict):
    """`drifted` is true if the PSI is at least 0.2, and more than chance gives one time in 1,000 with so many rows."""

    name: str
    psi: float | None
    drifted: bool
    bins: list[Bin]


@dataclass(frozen=True)
class Spread:
    """Counts by `levels` and then of other levels, or up to each of `edges` and then above. The last is of gaps."""

    edges: list[float]
    levels: list[str]
    counts: list[int]

    @classmethod
    def of(cls, feature: Feature, values: Floats) -> "Spread":
        known = np.sort(values[~np.isnan(values)])
        if feature.type != "categorical":
            edges = np.unique(_edges(known)) if len(known) else known
            ends = [0, *np.searchsorted(known, edges, "right").tolist(), len(known), len(values)]
            return cls(edges.tolist(), [], [end - start for start, end in pairwise(ends)])
        counts = np.bincount(known.astype(np.int64))
        commonest = [code for code in np.argsort(-counts, kind="stable")[:_MOST_LEVELS] if counts[code] > 1]
        listed = counts[commonest].tolist()
        levels = [feature.levels[code] for code in commonest]
        return cls([], levels, [*listed, len(known) - sum(listed), len(values) - len(known)])

    def count(self, feature: Feature, values: Floats) -> Ints:
        known, size = values[~np.isnan(values)], len(self.edges) + len(self.levels) + 1
        if feature.type == "categorical":
            place_of = np.full(len(feature.levels), len(self.levels))
            place_of[[int(feature.codes[level]) for level in self.levels]] = range(len(self.levels))
            places = place_of[known.astype(np.int64)]
        else:
            places = np.searchsorted(self.edges, known)
        return np.append(np.bincount(places, minlength=size), len(values) - len(known))

    def labels(self, feature: Feature) -> list[str]:
        if feature.type == "categorical":
            return [*self.levels, "(other levels)", "(missing or unseen)"]
        edges = [shown if isinstance(shown := feature.show(edge), str) else f"{shown:.6g}" for edge in self.edges]
        return [*(f"≤ {edge}" for edge in edges), f"> {edges[-1]}" if edges else "(known)", "(missing)"]

    def shift(self, feature: Feature, counts: Ints) -> Shift:
        both = np.array([self.counts, counts], np.float64)
        labels = self.labels(feature)
        if feature.type == "categorical" and self.counts[-2]:
            # Where training had rare levels, new rows will have unseen ones in their place.
            both[:, -2] += both[:, -1]
            both[:, -1] = 0
            labels[-2] = "(rare, unseen or missing)"
        used, totals = both.sum(axis=0) > 0, both.sum(axis=1, keepdims=True)
        shares = both / np.maximum(totals, 1)
        bins = [
            Bin(label=label, expected=expected, actual=actual)
            for label, (expected, actual), shown in zip(labels, shares.T.tolist(), used, strict=True)
            if shown
        ]
        if not totals.all():
            return Shift(name=feature.name, psi=None, drifted=False, bins=bins)
        psi = _psi(shares[:, used], totals)
        by_chance = _chi_squared_limit(max(len(bins) - 1, 1)) * float((1 / totals).sum())
        return Shift(name=feature.name, psi=psi, drifted=psi >= max(PSI_LIMIT, by_chance), bins=bins)


def _psi(shares: Floats, totals: Floats) -> float:
    """Both have a row for training, and one for the new rows."""
    # An empty bin counts as half a row, but never as more than the other side has there.
    floor = np.minimum(0.5 / totals, shares[::-1])
    expected, actual = np.where(shares > 0, shares, floor)
    return float((actual - expected) @ np.log(actual / expected))


def _edges(ordered: Floats) -> Floats:
    bins = min(max(len(ordered) // _ROWS_PER_BIN, 2), _MOST_BINS)
    edges = ordered[np.arange(1, bins) * len(ordered) // bins]
    # A very common value, such as 0, gets a bin to itself, and the other values get bins of their own.
    starts, ends = np.searchsorted(ordered, edges), np.searchsorted(ordered, edges, "right")
    start, end = max(zip(starts, ends, strict=True), key=lambda span: span[1] - span[0])
    fills_two_bins, is_largest = (end - start) * bins > 2 * len(ordered), end == len(ordered)
    if fills_two_bins or is_largest:
        others = np.delete(ordered, slice(start, end))
        quartiles = others[np.arange(1, 4) * len(others) // 4] if len(others) >= 4 * _ROWS_PER_BIN else others[:0]
        value_below = ordered[max(start - 1, 0) : start]
        edges = np.concatenate([edges, value_below, quartiles])
    return edges


def _chi_squared_limit(degrees: int) -> float:
    """Wilson and Hilferty's approximation."""
    variance = 2 / (9 * degrees)
    return degrees * (1 - variance + _Z * math.sqrt(variance)) ** 3


@dataclass(frozen=True)
class Profile:
    """The spread of each feature in training, and of the score: the predicted class, or else a probability or value."""

    features: list[Spread]
    score: Spread

    @property
    def spreads(self) -> list[Spread]:
        return [*self.features, self.score]

    def counted(self, features: list[Feature], batches: Iterable[Iterable[Floats]]) -> list[Ints]:
        """Each batch holds a column for each feature, and then the score."""
        totals = [np.zeros(len(spread.counts), np.int64) for spread in self.spreads]
        for columns in batches:
            for total, spread, feature, values in zip(totals, self.spreads, features, columns, strict=True):
                total += spread.count(feature, values)
        return totals

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Profile":
        return cls([Spread(**spread) for spread in stored["features"]], Spread(**stored["score"]))
