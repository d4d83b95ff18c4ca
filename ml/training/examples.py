"""The rows that a model learns from, and the features among their columns that can teach it anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.arrays import Floats, Ints
from ml.messages import ROWS_NAMED, Fault, Notice, counted, notice, quote, row_error
from ml.problem import Label
from ml.table.schema import Feature, Schema
from ml.table.table import Column, Table, take_rows
from ml.training.classes import encode_classes
from ml.training.options import TrainingOptions
from ml.training.plan import single_valued_target

_SIGNATURE_ROWS = 64


@dataclass(frozen=True)
class Examples:
    """`target` holds positions in `classes`, or values if there are none."""

    features: Table
    target: Floats
    weights: Floats
    classes: list[Label]

    def take(self, rows: Ints) -> "Examples":
        return replace(
            self, features=take_rows(self.features, rows), target=self.target[rows], weights=self.weights[rows]
        )

    def matrix(self, schema: Schema, rows: slice = slice(None)) -> Floats:
        """These rows as a model with this schema takes them."""
        columns = (self.features[name] for name in schema.names)
        parts = [f.encode(replace(c, values=c.values[rows])) for f, c in zip(schema.features, columns, strict=True)]
        matrix = np.stack(parts, axis=1)
        schema.settle(matrix)
        return matrix


def gather(table: Table, request: TrainingOptions, inherited: Sequence[Label], notices: list[Notice]) -> Examples:
    """The rows that have a target and any weight."""
    labelled = ~np.isnan(table[request.target].values)
    if not labelled.all():
        rows = np.flatnonzero(~labelled)
        message = f"Left out {counted(len(rows), 'row')} with no value in the target {quote(request.target)}."
        notices.append(notice("missing_target", message, request.target, rows))
    weights = table[request.weight].values if request.weight else np.ones(len(labelled))
    if len(gaps := np.flatnonzero(labelled & np.isnan(weights))):
        message = "The weight is missing. Fill it in; 0 leaves the row out."
        faults = [Fault(row=row, column=str(request.weight), message=message) for row in gaps[:ROWS_NAMED].tolist()]
        raise row_error("invalid_weight", faults)
    used = labelled & (weights > 0)
    if not used.all():
        table, weights = take_rows(table, np.flatnonzero(used)), weights[used]
    target = table[request.target]
    if not len(weights) or target.values.min() == target.values.max():
        raise single_valued_target(target.name)
    features = {name: table[name] for name in request.features or ()}
    if request.task == "regression":
        return Examples(features, target.values, weights, [])
    classes, codes = encode_classes(target, weights, request.positive_class, inherited)
    return Examples(features, codes, weights, classes)


def useful_features(table: Table, notices: list[Notice]) -> list[Feature]:
    """The columns that are not empty, constant or copies of earlier ones."""
    features, by_signature = [], dict[tuple[object, ...], list[Column]]()
    for name, column in table.items():
        values = column.values
        sample = values[:: max(len(values) // _SIGNATURE_ROWS, 1)]
        alike = by_signature.setdefault((column.type, column.levels, np.nan_to_num(sample).tobytes()), [])
        if _all_alike(sample) and _all_alike(values):
            code, reason = ("empty_column", "is empty") if np.isnan(values[0]) else ("constant_column", "is constant")
        elif twin := next((other for other in alike if np.array_equal(other.values, values, equal_nan=True)), None):
            code, reason = "duplicate_column", f"repeats {quote(twin.name)}"
        else:
            alike.append(column)
            features.append(Feature.of(column))
            continue
        notices.append(notice(code, f"Left out {quote(name)}, which {reason}.", name))
    return features


def _all_alike(values: Floats) -> bool:
    return bool(np.isnan(values).all() if np.isnan(values[0]) else (values == values[0]).all())
