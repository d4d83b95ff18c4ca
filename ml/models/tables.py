"""A sum of tables, each looked up by one term or by a pair of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ml.base.arrays import Codes, Floats, Records
from ml.base.kernels import inlined, kernel
from ml.features.stretches import stretch_of
from ml.models.links import Link, link_row, output_count

AxisKind = Literal["curve", "steps", "groups"]

# Knots lie within the first and at least the second apart, so that no database overflows between them.
FARTHEST_KNOT, CLOSEST_KNOTS = 1e300, 1e-300
_CURVE, _STEPS, _GROUPS = range(3)
_KINDS = {"curve": _CURVE, "steps": _STEPS, "groups": _GROUPS}
_AXIS = np.dtype([("term", "i8"), ("kind", "i8"), ("start", "i8"), ("end", "i8"), ("size", "i8")])
# A table of one term has -1 as its second axis.
_TABLE = np.dtype([("first", "i8"), ("second", "i8"), ("offset", "i8")])
# Rows that stay in the fastest cache while each table is added to them.
_TILE = 64


@dataclass(frozen=True, eq=False)
class Axis:
    """How a term's value selects a slot. The last slot is for a missing value.

    On a `curve` the points are knots: a value between two takes a share of each, and one beyond them takes the end.
    With `steps` each point starts a slot. With `groups` they are the slots of a category's levels.
    """

    term: int
    kind: AxisKind
    points: Floats

    @cached_property
    def size(self) -> int:
        if self.kind == "groups":
            return int(self.points.max()) + 2
        return len(self.points) + (2 if self.kind == "steps" else 1)

    def place(self, values: Floats) -> tuple[Codes, Floats]:
        """Each value's slot, and its share of the next."""
        slots, shares = np.empty(len(values), np.int32), np.empty(len(values))
        _place(_packed_axes([self]), self.points, np.ascontiguousarray(values), slots, shares)
        return slots, shares

    def to_json(self) -> dict[str, Any]:
        return {"term": self.term, "kind": self.kind, "points": self.points}


class Table(NamedTuple):
    """`values` has a dimension for each axis, and a last one for the lines of scores."""

    axes: tuple[Axis, ...]
    values: Floats

    @property
    def terms(self) -> tuple[int, ...]:
        return tuple(axis.term for axis in self.axes)

    def to_json(self) -> dict[str, Any]:
        return {"axes": [axis.to_json() for axis in self.axes], "values": self.values.ravel()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Table":
        axes = tuple(Axis(one["term"], one["kind"], np.array(one["points"], np.float64)) for one in stored["axes"])
        return cls(axes, np.array(stored["values"], np.float64).reshape(*(axis.size for axis in axes), -1))


class Sum:
    """A row's score is `base` plus `unit` times the total of its tables' values."""

    def __init__(self, tables: Sequence[Table], base: Floats, unit: float = 1.0) -> None:
        self.tables, self.base, self.unit = list(tables), base, unit
        axes = [axis for table in tables for axis in table.axes]
        index, axis_count, offset = np.zeros(len(tables), _TABLE), 0, 0
        for place, table in enumerate(tables):
            index[place] = axis_count, axis_count + 1 if len(table.axes) == 2 else -1, offset
            axis_count, offset = axis_count + len(table.axes), offset + table.values.size // len(base)
        points = np.concatenate([np.empty(0), *(axis.points for axis in axes)])
        values = np.concatenate([np.empty(0), *(table.values.ravel() for table in tables)]).reshape(-1, len(base))
        self._arrays = _packed_axes(axes), points, index, values

    def outputs(self, matrix: Floats, link: Link) -> Floats:
        outputs = np.zeros((len(matrix), output_count(link, len(self.base))))
        _predict(*self._arrays, self.base, self.unit, link, matrix, outputs)
        return outputs

    def by_term(self, matrix: Floats, lines: Records) -> Floats:
        """Each term's part in the total of each row's line. The two terms of a pair get half of it each."""
        parts = np.zeros(matrix.shape)
        _share_out(*self._arrays, lines, matrix, parts)
        return parts


def _packed_axes(axes: Sequence[Axis]) -> Records:
    ends = np.cumsum([len(axis.points) for axis in axes], dtype=np.int64).tolist()
    fields = [
        (axis.term, _KINDS[axis.kind], end - len(axis.points), end, axis.size)
        for axis, end in zip(axes, ends, strict=True)
    ]
    return np.array(fields, _AXIS)


@inlined
def _locate(axis: np.void, points: Floats, value: float) -> tuple[int, float]:
    if value != value:
        return axis["size"] - 1, 0.0
    own = points[axis["start"] : axis["end"]]
    if axis["kind"] == _GROUPS:
        return int(own[int(value)]), 0.0
    passed = stretch_of(own, value)
    if axis["kind"] == _STEPS:
        return passed, 0.0
    if passed == 0 or passed == len(own):
        return max(passed - 1, 0), 0.0
    return passed - 1, (value - own[passed - 1]) / (own[passed] - own[passed - 1])


@inlined
def _cell_of(axes: Records, points: Floats, table: np.void, row: Floats) -> tuple[int, int, float, int, float]:
    """The row's cell, and for each axis the distance to the next cell and the share of that."""
    first = axes[table["first"]]
    slot, share = _locate(first, points, row[first["term"]])
    if table["second"] < 0:
        return table["offset"] + slot, int(share > 0), share, 0, 0.0
    second = axes[table["second"]]
    other_slot, other_share = _locate(second, points, row[second["term"]])
    cell = table["offset"] + slot * second["size"] + other_slot
    return cell, second["size"] * (share > 0), share, int(other_share > 0), other_share


@inlined
def _blend(values: Floats, line: int, place: tuple[int, int, float, int, float]) -> float:
    cell, step, share, other_step, other_share = place
    near, far = values[cell, line], values[cell + step, line]
    if other_step:
        near += other_share * (values[cell + other_step, line] - near)
        far += other_share * (values[cell + step + other_step, line] - far)
    return float(near + share * (far - near))


@kernel
def _place(axes: Records, points: Floats, values: Floats, slots: Codes, shares: Floats) -> None:
    for row in range(len(values)):
        slots[row], shares[row] = _locate(axes[0], points, values[row])


@kernel
def _predict(
    axes: Records,
    points: Floats,
    tables: Records,
    values: Floats,
    base: Floats,
    unit: float,
    link: Link,
    matrix: Floats,
    outputs: Floats,
) -> None:
    """A single line's score goes to the last column, where its link looks for it."""
    first_column = outputs.shape[1] - len(base)
    for start in range(0, len(matrix), _TILE):
        end = min(start + _TILE, len(matrix))
        for table in range(len(tables)):
            for row in range(start, end):
                place = _cell_of(axes, points, tables[table], matrix[row])
                for line in range(len(base)):
                    outputs[row, first_column + line] += _blend(values, line, place)
        for row in range(start, end):
            for line in range(len(base)):
                outputs[row, first_column + line] = base[line] + unit * outputs[row, first_column + line]
            link_row(link, outputs[row])


@kernel
def _share_out(
    axes: Records, points: Floats, tables: Records, values: Floats, lines: Records, matrix: Floats, parts: Floats
) -> None:
    for row in range(len(matrix)):
        for index in range(len(tables)):
            table = tables[index]
            part = _blend(values, lines[row], _cell_of(axes, points, table, matrix[row]))
            if table["second"] >= 0:
                part *= 0.5
                parts[row, axes[table["second"]]["term"]] += part
            parts[row, axes[table["first"]]["term"]] += part
