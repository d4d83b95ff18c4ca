"""From a tensor for each input to the matrix of the model's terms."""

from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ml.export.onnx.graph import INT64, ML, Graph
from ml.features.schema import Feature
from ml.features.terms import Terms
from ml.table.cells.numbers import parse_number


class Inputs(NamedTuple):
    """`slots` holds each category's codes as whole numbers, with the one after the last level for a missing value."""

    matrix: str
    slots: dict[int, str]


def read_terms(op: Graph, terms: Terms) -> Inputs:
    lines, slots = list[str](), dict[int, str]()
    for index, feature in enumerate(terms.inputs.features):
        values, slot = _read(op, feature)
        if derivation := terms.derivations.get(index):
            for term, line in zip(terms.by_input[index], derivation.onnx(op, values), strict=True):
                if term.levels:
                    filled = op("Where", op("IsNaN", line), float(len(term.levels)), line)
                    slots[len(lines)] = op("Cast", filled, to=INT64)
                lines.append(line)
        else:
            if slot:
                slots[len(lines)] = slot
            lines.append(values)
    first_axis = op.constant([0])
    rows = [op("Unsqueeze", line, first_axis) for line in lines]
    return Inputs(op("Transpose", op("Concat", *rows, axis=0)), slots)


def _read(op: Graph, feature: Feature) -> tuple[str, str | None]:
    """Its values as doubles, and a category's slots."""
    values = feature.name
    if feature.type == "categorical":
        codes, count = _spellings(feature), len(feature.levels)
        keys = {"keys_strings": list(codes), "values_int64s": list(codes.values()), "default_int64": count}
        slot = op("LabelEncoder", values, domain=ML, **keys)
        return op("Gather", np.append(np.arange(count), np.nan), slot), slot
    for marker in feature.missing_numbers if feature.type == "numeric" else ():
        values = op("Where", op("Equal", values, marker), np.nan, values)
    if feature.range and feature.range.missing_outside:
        lower, upper = feature.limits
        values = op("Where", op("Or", op("Less", values, lower), op("Greater", values, upper)), np.nan, values)
    return values, None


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
