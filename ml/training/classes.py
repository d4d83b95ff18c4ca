"""The classes of a target: their types, their order, and which one is positive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ml.arrays import Floats
from ml.messages import InputError, quote, quote_some
from ml.model import Model
from ml.problem import Label
from ml.table.schema import EXACT_WHOLE_NUMBERS, UNSEEN, Feature
from ml.table.table import Column

_YES = {"1", "true", "t", "yes", "y", "positive", "pos", "+", "是", "真", "有", "好", "正", "ja", "oui", "sí", "si"}
_NO = {"0", "-1", "false", "f", "no", "n", "negative", "neg", "-", "否", "假", "无", "坏", "负", "nein", "non"}


def labels_of(values: Sequence[Any]) -> list[Label]:
    """Levels or numbers as labels: whole numbers become integers, and true and false become booleans."""
    if sorted(str(value).lower() for value in values) == ["false", "true"]:
        return [value.lower() == "true" for value in values]
    whole = all(
        isinstance(value, float) and value.is_integer() and abs(value) < EXACT_WHOLE_NUMBERS for value in values
    )
    return [int(value) for value in values] if whole else list(values)


def label_feature(name: str, classes: Sequence[Label]) -> Feature:
    """Reads labels as a category is read, so that 1, 1.0 and "1" are one class."""
    return Feature(
        name, "categorical", tuple(str(label).lower() if isinstance(label, bool) else str(label) for label in classes)
    )


def target_reading(model: Model) -> Feature:
    """How to read the target of other rows for this model."""
    numeric = not model.classes or not isinstance(model.classes[0], str | bool)
    return Feature(model.target, "numeric" if numeric else "categorical")


def find_label(label: Label, classes: Sequence[Label], role: str) -> int:
    code = label_feature("", classes).code(label)
    if code == UNSEEN or np.isnan(code):
        raise InputError(
            "unknown_class", f"{role} names {quote(label)}, which is not a class. Use {quote_some(classes)}."
        )
    return int(code)


def encode_labels(column: Column, classes: Sequence[Label]) -> Floats:
    """Each row's position among the classes, or UNSEEN."""
    feature = label_feature(column.name, classes)
    if column.type == "categorical":
        return feature.encode(column)
    values, value_of = np.unique(column.values, return_inverse=True)
    return np.array([feature.code(value) for value in values.tolist()])[value_of]


def encode_classes(
    target: Column, weights: Floats, positive: Label | None, inherited: Sequence[Label]
) -> tuple[list[Label], Floats]:
    """The classes in order, and each row's position among them. With two, the positive one is last.

    `inherited` is the order of the version in production, which is kept if its labels are the same.
    """
    if target.type == "categorical":
        classes, codes = labels_of(target.levels), target.values.astype(np.int64)
    else:
        values = np.unique(target.values)
        classes, codes = labels_of(values.tolist()), np.searchsorted(values, target.values)
    order = list(range(len(classes)))
    if positive is not None and len(classes) == 2:
        last = find_label(positive, classes, "positive_class")
        order = [1 - last, last]
    elif sorted(map(repr, classes)) == sorted(map(repr, inherited)):
        order = [classes.index(label) for label in inherited]
    elif len(classes) == 2:
        totals, words = np.bincount(codes, weights), [str(label).lower() for label in classes]
        order.sort(key=lambda code: ((words[code] in _YES) - (words[code] in _NO), -totals[code]))
    return [classes[code] for code in order], np.argsort(order).astype(np.float64)[codes]
