"""The labels of classes, and how a cell is read as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, advise, quote, quote_some
from ml.features.schema import UNSEEN, Feature
from ml.table.cells.columns import Column
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS

Label = bool | int | float | str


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
    levels = tuple(str(label).lower() if isinstance(label, bool) else str(label) for label in classes)
    return Feature(name, "categorical", levels)


def find_label(label: Label, classes: Sequence[Label], option: str) -> int:
    """The position of the class that this option of a request names."""
    code = label_feature("", classes).code(label)
    if code == UNSEEN or np.isnan(code):
        # Only the positive class is a label by itself. Elsewhere a label is the key to a value.
        choices = list(classes) if option == "positive_class" else None
        advice = advise(f"Use {quote_some(classes)}.", **{option: choices})
        raise InputError("unknown_class", f"{option} names {quote(label)}, which is not a class.", advice=advice)
    return int(code)


def encode_labels(column: Column, classes: Sequence[Label]) -> Floats:
    """Each row's position among the classes, or UNSEEN."""
    feature = label_feature(column.name, classes)
    if column.type == "categorical":
        return feature.encode(column)
    values, value_of = np.unique(column.values, return_inverse=True)
    return np.array([feature.code(value) for value in values.tolist()])[value_of]
