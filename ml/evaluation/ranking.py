"""How well scores put the positive rows above the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Flags, Floats

_CURVE_POINTS = 101


class RocCurve(TypedDict):
    """At most 101 points. The first one's threshold is null: nothing is called positive."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]
    thresholds: list[float | None]


class Counts(NamedTuple):
    """Each distinct score, from infinity down, with the weight of negative and of positive rows at or above it."""

    scores: Floats
    false: Floats
    true: Floats

    @property
    def say(self) -> float:
        """Its weight in a mean over folds (van Elteren's): nothing unless it has rows on both sides."""
        return float(self.true[-1] / (self.true[-1] + self.false[-1]) * self.false[-1])

    def rates(self) -> "Counts":
        return Counts(self.scores, self.false / self.false[-1], self.true / self.true[-1])

    def area(self) -> float:
        _, false, true = self.rates()
        return float(np.trapezoid(true, false))

    def area_error(self) -> float:
        """DeLong's standard error of the area, if each weight is so many rows."""
        _, false, true = self.rates()
        area = self.area()
        # For the rows at each score, the share of the other side that they are rightly ordered against.
        of_positives, of_negatives = 1.0 - (false[1:] + false[:-1]) / 2, (true[1:] + true[:-1]) / 2
        spreads = np.diff(true) @ (of_positives - area) ** 2, np.diff(false) @ (of_negatives - area) ** 2
        return float(np.sqrt(spreads[0] / self.true[-1] + spreads[1] / self.false[-1]))

    def average_precision(self) -> float:
        precisions = self.true[1:] / (self.true[1:] + self.false[1:])
        return min(float(np.diff(self.true) @ precisions / self.true[-1]), 1.0)

    def widest_gap(self) -> float:
        """The Kolmogorov-Smirnov distance between the scores of the two sides."""
        _, false, true = self.rates()
        return float(np.abs(true - false).max())

    def roc_curve(self) -> RocCurve:
        scores, false, true = self.rates()
        points = np.arange(len(scores))
        if len(scores) > _CURVE_POINTS:
            # Evenly spaced along the curve, on which the two rates add up to between 0 and 2.
            points = np.unique(np.searchsorted(false + true, np.linspace(0.0, 2.0, _CURVE_POINTS)))
        return RocCurve(
            false_positive_rate=false[points].tolist(),
            true_positive_rate=true[points].tolist(),
            thresholds=[None, *scores[points[1:]].tolist()],
        )


def counts_above(scores: Floats, positive: Flags, weights: Floats) -> Counts:
    order = np.argsort(scores)[::-1]
    ordered = scores[order]
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(ordered) - 1)
    false, true = (np.cumsum((weights * side)[order])[ends] for side in (~positive, positive))
    return Counts(np.append(np.inf, ordered[ends]), np.append(0.0, false), np.append(0.0, true))


def mean_curve(folds: Sequence[Counts]) -> Counts:
    """The mean of the points that lie equally far along each fold's curve. Its area is the mean of their areas."""
    if len(folds) == 1:
        return folds[0]
    curves, says = [fold.rates() for fold in folds], np.array([fold.say for fold in folds])
    # Rounded, so that a corner that several curves share is one point.
    places = np.unique(np.concatenate([curve.false + curve.true for curve in curves]).round(12))
    scores, false, true = np.zeros((3, len(places)))
    for curve, share in zip(curves, says / says.sum(), strict=True):
        along = curve.false + curve.true
        scores[1:] += share * np.interp(places[1:], along[1:], curve.scores[1:])
        false += share * np.interp(places, along, curve.false)
        true += share * np.interp(places, along, curve.true)
    scores[0] = np.inf
    return Counts(scores, false, true)


def area_influences(
    scores: Floats, positive: Flags, weights: Floats, centre: float | None = None
) -> tuple[float, Floats]:
    """The AUC, and how far each row pulls it from there, or from `centre`. Their spread is DeLong's standard error."""
    counts = counts_above(scores, positive, weights)
    distinct, false, true = counts.rates()
    place = np.searchsorted(-distinct, -scores)
    # The share of the other side that a row is rightly ordered against. A tie counts half.
    rightly = np.where(positive, 1.0 - (false[place] + false[place - 1]) / 2, (true[place] + true[place - 1]) / 2)
    area = counts.area()
    centre = area if centre is None else centre
    return area, (rightly - centre) * weights / np.where(positive, counts.true[-1], counts.false[-1])
