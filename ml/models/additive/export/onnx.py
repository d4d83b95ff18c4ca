"""An additive model or a scorecard in ONNX."""

import numpy as np

from ml.export.onnx.graph import Graph
from ml.export.onnx.inputs import Inputs
from ml.export.onnx.links import linked
from ml.features.stretches import stretch_in_onnx
from ml.models.additive.model import AdditiveModel
from ml.models.tables import Axis, Table


def additive_outputs(op: Graph, fitted: AdditiveModel, inputs: Inputs) -> str:
    return linked(op, fitted.link, additive_scores(op, fitted, inputs))


def additive_scores(op: Graph, fitted: AdditiveModel, inputs: Inputs) -> str:
    rows = op("Shape", inputs.matrix, end=1)
    total = op.filled(op("Concat", rows, [len(fitted.sum.base)], axis=0), 0.0)
    for table in fitted.sum.tables:
        total = op("Add", total, _looked_up(op, table, inputs))
    return op("Add", op("Mul", total, float(fitted.sum.unit)), fitted.sum.base)


def _looked_up(op: Graph, table: Table, inputs: Inputs) -> str:
    """A column for each line."""
    places = [_place(op, axis, inputs) for axis in table.axes]
    steps = [table.axes[-1].size, 1][-len(table.axes) :]
    # A row in a last slot has no share of the next, which must be there all the same.
    cells = op.constant(np.pad(table.values.reshape(-1, table.values.shape[-1]), [(0, sum(steps)), (0, 0)]))

    def blended(cell: str, axis: int) -> str:
        if axis == len(places):
            return op("Gather", cells, cell)
        slot, share = places[axis]
        cell = op("Add", cell, op("Mul", slot, steps[axis]))
        near = blended(cell, axis + 1)
        if share is None:
            return near
        far = blended(op("Add", cell, steps[axis]), axis + 1)
        return op("Add", near, op("Mul", share, op("Sub", far, near)))

    return blended(op.constant(0), 0)


def _place(op: Graph, axis: Axis, inputs: Inputs) -> tuple[str, str | None]:
    """Each row's slot, and on a curve its share of the next, as a column."""
    gap_slot = axis.size - 1
    if axis.kind == "groups":
        return op("Gather", np.append(axis.points, gap_slot).astype(np.int64), inputs.slots[axis.term]), None
    values, points = op("Gather", inputs.matrix, axis.term, axis=1), axis.points
    is_gap = op("IsNaN", values)
    if axis.kind == "steps":
        return op("Where", is_gap, gap_slot, stretch_in_onnx(op, points.tolist(), values)), None
    held = op("Clip", op("Where", is_gap, points[0], values), points[0], points[-1])
    slot = stretch_in_onnx(op, points[1:].tolist(), held)
    share = op("Div", op("Sub", held, op("Gather", points, slot)), op("Gather", np.append(np.diff(points), 1.0), slot))
    return op("Where", is_gap, gap_slot, slot), op("Unsqueeze", share, [1])
