"""The slots of an axis in words."""

import math
from itertools import pairwise

import numpy as np

from ml.base.digits import digits_for
from ml.features.schema import Feature
from ml.models.tables import Axis

MISSING = "(missing)"
_LEVELS_IN_WORDS = 12


def levels_by_slot(axis: Axis, feature: Feature) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in range(axis.size - 1)]
    for level, slot in zip(feature.levels, axis.points.astype(np.int64).tolist(), strict=True):
        found[slot].append(level)
    return found


def bounds_by_slot(axis: Axis) -> list[tuple[float, float]]:
    """Of steps. A slot holds its lower bound, and not its upper one."""
    return list(pairwise([-math.inf, *axis.points.tolist(), math.inf]))


def slot_labels(axis: Axis, feature: Feature, most_levels: int | None = _LEVELS_IN_WORDS) -> list[str]:
    """With the gaps' last."""
    if axis.kind == "groups":
        known = [_listed(feature.listed(levels), most_levels) for levels in levels_by_slot(axis, feature)]
    elif axis.kind == "steps":
        known = [_span(feature, low, high) for low, high in bounds_by_slot(axis)]
    else:
        digits = digits_for(axis.points, least=5)
        known = [feature.written(_short(feature, knot, digits)) for knot in axis.points.tolist()]
    return [*known, MISSING]


def _short(feature: Feature, knot: float, digits: int) -> float:
    """Only a computed number has so many digits, and they say nothing."""
    is_computed = feature.type == "numeric" and knot != float(f"{knot:.12g}")
    return float(f"{knot:.{digits}g}") if is_computed and abs(knot) < 1e5 else knot


def _listed(levels: list[str], most: int | None) -> str:
    others = len(levels) - len(levels[:most])
    return ", ".join(levels[:most]) + (f" and {others:,} more" if others else "")


def _span(feature: Feature, low: float, high: float) -> str:
    if math.isinf(low):
        return "any value" if math.isinf(high) else f"under {feature.written(high)}"
    return f"{feature.written(low)} " + ("or more" if math.isinf(high) else f"to under {feature.written(high)}")
