"""From one input a feature to the model's matrix."""

from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ml.export.onnx.graph import ML, Graph
from ml.features.schema import Feature, Schema
from ml.table.cells.numbers import parse_number


class Inputs(NamedTuple):
    """`slots` holds each category's codes as whole numbers, with the one after the last level for a missing value."""

    matrix: str
    slots: dict[int, str]


def read_inputs(op: Graph, schema: Schema) -> Inputs:
    lines, slots, first_axis = [], {}, op.constant([0])
    for index, feature in enumerate(schema.features):
        values = feature.name
        if feature.type == "categorical":
            codes, count = _spellings(feature), len(feature.levels)
            slots[index] = op(
                "LabelEncoder",
                values,
                domain=ML,
                keys_strings=list(codes),
                values_int64s=list(codes.values()),
                default_int64=count,
            )
            values = op("Gather", np.append(np.arange(count), np.nan), slots[index])
        for marker in feature.missing_numbers if feature.type == "numeric" else ():
            values = op("Where", op("Equal", values, marker), np.nan, values)
        lines.append(op("Unsqueeze", values, first_axis))
    return Inputs(op("Transpose", op("Concat", *lines, axis=0)), slots)


def _spellings(feature: Feature) -> dict[str, int]:
    """ONNX can only look a text up, so each level comes with the usual variants that the service accepts."""
    candidates = list(feature.levels)
    for level in feature.levels:
        candidates.append(normalize("NFD", level))
        if level in ("true", "false"):
            candidates += [level.title(), level.upper()]
        if (number := parse_number(level)) is not None:
            candidates += [repr(number), repr(number).removesuffix(".0")]
    return {text: int(code) for text in candidates if (code := feature.code(text)) >= 0}
