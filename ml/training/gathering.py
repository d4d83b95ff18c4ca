"""From a table to examples: the rows that have a target and any weight."""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.messages import ROWS_NAMED, Fault, InputError, Notice, counted, notice, quote, quote_some, row_error
from ml.features.classes import encode_classes
from ml.features.labels import Label, encode_labels
from ml.features.schema import UNSEEN
from ml.table.cells.columns import Table
from ml.training.examples import Examples, copy_rows
from ml.training.options import TrainingOptions
from ml.training.plan import LARGEST_WEIGHT
from ml.training.rounding import is_constant
from ml.training.target import single_valued_target


def gather(table: Table, request: TrainingOptions, inherited: Sequence[Label], notices: list[Notice]) -> Examples:
    """Rows to train a model on, with every column but the target for features."""
    table, weights = _usable_rows(table, request.target, request.weight, "row", notices)
    target = table[request.target]
    if not len(weights) or is_constant(target.values):
        raise single_valued_target(target.name)
    features = {name: column for name, column in table.items() if column is not target}
    if request.task == "regression":
        return Examples(features, target.values, weights, [])
    classes, codes = encode_classes(target, weights, request.positive_class, inherited)
    return Examples(features, codes, weights, classes)


def gather_unseen(
    table: Table, target: str, weight: str | None, classes: list[Label], notices: list[Notice], noun: str = "test row"
) -> Examples:
    """Rows to test a model on. A class that it does not know stands as UNSEEN, and is always predicted wrongly."""
    table, weights = _usable_rows(table, target, weight if weight in table else None, noun, notices)
    values = encode_labels(table[target], classes) if classes else table[target].values
    unknown = np.flatnonzero(values == UNSEEN) if classes else np.empty(0, np.int64)
    if len(unknown) == len(values):
        expected = f"one of {quote_some(classes)}" if classes else "a number"
        raise InputError(
            "no_known_labels", f"No {noun} has {expected} as its {quote(target)}. Spell it as training did."
        )
    if len(unknown):
        message = f"{counted(len(unknown), noun)} had a class that training did not, and counted as errors."
        notices.append(notice("unknown_class", message, target, count=len(unknown)))
    return Examples(table, values, weights, classes)


def _usable_rows(
    table: Table, target: str, weight: str | None, noun: str, notices: list[Notice]
) -> tuple[Table, Floats]:
    labelled = ~np.isnan(table[target].values)
    if not labelled.all():
        rows = np.flatnonzero(~labelled)
        message = f"Left out {counted(len(rows), noun)} with no value in the target {quote(target)}."
        notices.append(notice("missing_target", message, target, rows))
    weights = table[weight].values if weight else np.ones(len(labelled))
    _check_weights(weights, labelled, str(weight))
    used = labelled & (weights > 0)
    return (table, weights) if used.all() else (copy_rows(table, np.flatnonzero(used)), weights[used])


def _check_weights(weights: Floats, labelled: Flags, column: str) -> None:
    in_range = (weights >= 0) & (weights <= LARGEST_WEIGHT)
    wrong_rows = np.flatnonzero(labelled & ~in_range)[:ROWS_NAMED].tolist()
    if wrong_rows:
        message = (
            f"The weight is missing or out of range. Give one from 0, which leaves the row out, to {LARGEST_WEIGHT:g}."
        )
        raise row_error("invalid_weight", [Fault(row=row, column=column, message=message) for row in wrong_rows])
