"""Checks of tables that terms look up, which an additive model and any model's intervals have."""

import numpy as np

from ml.export.file.faults import distinct, require
from ml.export.file.shapes import StoredAxis, StoredIntervals, StoredTable
from ml.features.schema import Schema
from ml.models.intervals import with_prediction
from ml.models.tables import CLOSEST_KNOTS, FARTHEST_KNOT, Axis


def check_table(table: StoredTable, schema: Schema, lines: int, place: str) -> int:
    """Gives the number of its cells."""
    require(distinct([axis.term for axis in table.axes]), f"{place}.axes", "must be of different terms")
    cells = 1
    for index, axis in enumerate(table.axes):
        cells *= _checked_axis(axis, schema, f"{place}.axes.{index}").size
    require(len(table.values) == cells * lines, f"{place}.values", f"must have {cells * lines:,} items")
    return cells


def check_intervals(intervals: StoredIntervals, schema: Schema, classes: int) -> None:
    require(not classes, "intervals", "are only for regression")
    for index, table in enumerate(intervals.tables):
        require(len(table.axes) == 1, f"intervals.tables.{index}.axes", "must be one")
        check_table(table, with_prediction(schema), 1, f"intervals.tables.{index}")
    reach = abs(intervals.base) + sum(max(map(abs, table.values)) for table in intervals.tables)
    require(reach < 400, "intervals.tables", "must give finite widths")
    levels, factors = intervals.levels, intervals.factors
    in_order = len(levels) == len(factors) and levels == sorted(levels) and factors == sorted(factors)
    require(in_order, "intervals.levels", "must rise, and have a rising factor each")


def _checked_axis(axis: StoredAxis, schema: Schema, place: str) -> Axis:
    require(axis.term < len(schema.features), f"{place}.term", "must be one of the model's terms")
    points, levels = np.array(axis.points, np.float64), schema.features[axis.term].levels
    require((axis.kind == "groups") == bool(levels), f"{place}.kind", "must be groups if and only if it has levels")
    if axis.kind == "groups":
        slots = np.unique(points)
        is_numbered = len(points) == len(levels) and np.array_equal(slots, np.arange(len(slots)))
        require(is_numbered, f"{place}.points", "must give each level a slot, counting from 0")
    elif axis.kind == "steps":
        require(np.all(points[1:] > points[:-1]), f"{place}.points", "must rise")
    else:
        is_moderate = len(points) and np.abs(points).max() <= FARTHEST_KNOT
        require(is_moderate and np.all(np.diff(points) >= CLOSEST_KNOTS), f"{place}.points", "must rise, within 1e300")
    return Axis(axis.term, axis.kind, points)
