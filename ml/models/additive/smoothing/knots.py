"""Where a term's curve may bend, or which of its levels are told apart."""

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Feature
from ml.models.tables import CLOSEST_KNOTS, FARTHEST_KNOT, Axis

_FEWEST_KNOTS, _MOST_KNOTS, _KNOTS_IN_A_PAIR = 16, 160, 24
_KNOTS_BY_ROOT_OF_ROWS = 4
_LEVELS_IN_A_PAIR = 24
# Shares of the rows. A steep tail needs more knots than its few rows would earn it.
_TAILS = np.array([0.001, 0.004, 0.996, 0.999])


def fine_axis(term: int, feature: Feature, values: Floats) -> Axis:
    """For the term by itself. More rows can show more detail."""
    if feature.levels:
        return Axis(term, "groups", np.arange(len(feature.levels), dtype=np.float64))
    known = np.sort(np.clip(values[~np.isnan(values)], -FARTHEST_KNOT, FARTHEST_KNOT))
    distinct = known[np.append(True, known[1:] > known[:-1])] if len(known) else np.zeros(1)
    count = int(np.clip(_KNOTS_BY_ROOT_OF_ROWS * np.sqrt(len(known)), _FEWEST_KNOTS, _MOST_KNOTS))
    if len(distinct) > count:
        # By rows where they crowd, and by distinct values where one value holds most rows.
        by_rows = _at_shares(known, np.append(np.linspace(0, 1, count // 2), _TAILS))
        spare = count - len(np.unique(by_rows))
        distinct = np.union1d(by_rows, _at_shares(distinct, np.linspace(0, 1, max(spare, 2))))
    return Axis(term, "curve", distinct[np.diff(distinct, prepend=-np.inf) >= CLOSEST_KNOTS])


def coarse_axis(fine: Axis, mass: Floats) -> Axis:
    """For the term in a pair: some of the same knots, or the commonest levels and one slot for the rest."""
    known = mass[:-1]
    if fine.kind == "groups":
        slots = np.full(len(known), float(_LEVELS_IN_A_PAIR))
        commonest = np.sort(np.argsort(-known, kind="stable")[:_LEVELS_IN_A_PAIR])
        slots[commonest] = np.arange(len(commonest))
        return Axis(fine.term, "groups", slots)
    if len(known) <= _KNOTS_IN_A_PAIR:
        return fine
    chosen = np.searchsorted(places_of(fine, mass), np.linspace(0, 1, _KNOTS_IN_A_PAIR))
    return Axis(fine.term, "curve", np.unique(fine.points[chosen]))


def places_of(axis: Axis, mass: Floats) -> Floats:
    """From 0 to 1, how far along each knot lies: partly by its value, and more by the rows and knots below it."""
    known = mass[:-1]
    by_rows, by_value = _from_0_to_1(np.cumsum(known) - known / 2), _from_0_to_1(axis.points)
    return _from_0_to_1(by_rows + by_value + np.linspace(0, 1, len(known)))


def _from_0_to_1(rising: Floats) -> Floats:
    return np.asarray((rising - rising[0]) / ((rising[-1] - rising[0]) or 1.0))


def _at_shares(ordered: Floats, shares: Floats) -> Floats:
    return ordered[np.round(shares * (len(ordered) - 1)).astype(np.int64)]
