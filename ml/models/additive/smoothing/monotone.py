"""Making the sum of the tables move one way in a term, whatever the other terms are."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.models.tables import Axis

# What a curve makes up for its pairs is raised by this share, so that rounding cannot leave a dip.
_MARGIN = 1e-9


class Weighed(NamedTuple):
    """A table of one line, with the weight of the rows in each cell."""

    axes: tuple[Axis, ...]
    values: Floats
    mass: Floats


def make_monotone(tables: Mapping[tuple[int, ...], Weighed], signs: Mapping[int, float]) -> None:
    """In place. `tables` are by their terms, and any term of `signs` that is in a pair must also have a curve."""
    curves = {term: tables[term,] for term in signs if (term,) in tables}
    pairs = {
        term: [_along(term, one) for key, one in tables.items() if len(key) == 2 and term in key] for term in curves
    }
    for term, curve in curves.items():
        known = curve.values[:-1]
        known[:] = _isotonic(known, curve.mass[:-1], signs[term])
        # Each pair may undo its share of the curve's rise.
        for pair in pairs[term]:
            share = np.interp(pair.axes[0].points, curve.axes[0].points, known) / len(pairs[term])
            for values, mass in zip(pair.values[:-1].T, pair.mass[:-1].T, strict=True):
                values[:] = _isotonic(values + share, mass, signs[term]) - share

    # That was rough, since a pair has fewer knots and may serve two terms. This is exact, and changes no pair.
    for term, curve in curves.items():
        sign, knots = signs[term], curve.axes[0].points
        worst = np.zeros(len(knots))
        for pair in pairs[term]:
            least_rises = (sign * np.diff(pair.values[:-1], axis=0)).min(axis=1)
            least_rises -= _MARGIN * np.abs(least_rises)
            worst += sign * np.interp(knots, pair.axes[0].points, np.append(0.0, np.cumsum(least_rises)))
        curve.values[:-1] = _isotonic(curve.values[:-1] + worst, curve.mass[:-1], sign) - worst


def _along(term: int, pair: Weighed) -> Weighed:
    """A view of the pair with this term first."""
    return pair if pair.axes[0].term == term else Weighed(pair.axes[::-1], pair.values.T, pair.mass.T)


def _isotonic(values: Floats, mass: Floats, sign: float) -> Floats:
    weights = mass + 1e-6 * (mass.mean() or 1.0)
    from scipy.optimize import isotonic_regression  # Slow to import, and seldom needed.

    return np.asarray(isotonic_regression(values, weights=weights, increasing=sign > 0).x)
