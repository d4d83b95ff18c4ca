"""How far new rows are from those of training, by the population stability index (PSI)."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats, Ints
from ml.base.digits import digits_for
from ml.evaluation.homogeneity import differ, lean
from ml.features.schema import Feature

# The usual mark of a shift that is worth a look. Half a standard deviation gives about 0.24.
PSI_LIMIT = 0.1
_MOST_BINS = 10
_MOST_LEVELS = 20
_ROWS_PER_BIN = 5


class Bin(TypedDict):
    """The shares of the training rows and of the new ones."""

    label: str
    expected: float
    actual: float


class Shift(TypedDict):
    """`drifted` is true if the PSI is at least 0.1, and the shift is more than chance gives with so many rows."""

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
        is_known = ~np.isnan(values)
        known = np.count_nonzero(is_known)
        if feature.type != "categorical":
            # With so few edges, a pass for each is quicker than a search for each value.
            return np.diff([0, *(np.count_nonzero(values <= edge) for edge in self.edges), known, len(values)])
        by_code = np.bincount(values[is_known].astype(np.int64), minlength=len(feature.levels))
        listed = by_code[[int(feature.codes[level]) for level in self.levels]]
        return np.append(listed, [known - listed.sum(), len(values) - known])

    def labels(self, feature: Feature) -> list[str]:
        if feature.type == "categorical":
            return [*self.levels, "(other levels)", "(missing or unseen)"]
        style = f".{digits_for(self.edges, least=6)}g"
        edges = [shown if isinstance(shown := feature.show(edge), str) else format(shown, style) for edge in self.edges]
        return [*(f"≤ {edge}" for edge in edges), f"> {edges[-1]}" if edges else "(known)", "(missing)"]

    def shift(self, feature: Feature, counts: Ints, chance: float, training_rows: int | None = None) -> Shift:
        """`chance` is how often rows from the source of the training rows may count as drifted."""
        both, labels = np.array([self.counts, counts], np.float64), self.labels(feature)
        if feature.type == "categorical":
            self._expect_unseen(both, feature, training_rows)
        used, totals = both.sum(axis=0) > 0, both.sum(axis=1, keepdims=True)
        shares = both / np.maximum(totals, 1)
        bins = [
            Bin(label=label, expected=expected, actual=actual)
            for label, (expected, actual), shown in zip(labels, shares.T.tolist(), used, strict=True)
            if shown
        ]
        if not totals.all():
            return Shift(name=feature.name, psi=None, drifted=False, bins=bins)
        psi, freedom = _psi(shares[:, used], totals), len(bins) - 1
        if feature.type == "categorical":
            is_real = differ(both[:, used], freedom + self._freedom_of_choice(feature), chance)
        else:
            is_real = differ(both[:, used], freedom, chance / 2) or lean(both[:, :-1], chance / 2)
        return Shift(name=feature.name, psi=psi, drifted=psi >= PSI_LIMIT and is_real, bins=bins)

    def _expect_unseen(self, both: Floats, feature: Feature, training_rows: int | None) -> None:
        """New rows have unseen levels as often as training rows had a level that no other had (Good and Turing).

        So up to one row for each unlisted level is moved from those levels to the gaps, as far as the new rows show.
        """
        *_, others, gaps = self.counts
        profiled_rows, new_rows = both.sum(axis=1)
        unlisted_levels = len(feature.levels) - len(self.levels)
        most = unlisted_levels * profiled_rows / max(training_rows or 0, profiled_rows, 1)
        new_gaps_at_scale = both[1, -1] * profiled_rows / max(new_rows, 1)
        unseen = np.clip(new_gaps_at_scale - gaps, 0, min(most, others))
        both[0, -2:] += -unseen, unseen

    def _freedom_of_choice(self, feature: Feature) -> float:
        """The commonest of many levels are so partly by luck, and will be rarer in new rows."""
        listed, levels = len(self.levels), len(feature.levels)
        return min(2 * listed * math.log(levels / listed), levels - listed) if listed else 0.0

    def of_gaps(self, counts: Ints) -> tuple["Spread", Ints]:
        """With new counts, as if all values were one."""
        return Spread([], [], [sum(self.counts[:-1]), self.counts[-1]]), np.array([counts[:-1].sum(), counts[-1]])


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


@dataclass(frozen=True)
class Profile:
    """The spread of each feature in training, and of the score: the predicted class, or else a probability or value."""

    features: list[Spread]
    score: Spread

    @property
    def spreads(self) -> list[Spread]:
        return [*self.features, self.score]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Profile":
        return cls([Spread(**spread) for spread in stored["features"]], Spread(**stored["score"]))
