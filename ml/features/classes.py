"""The classes of a target: their order, and which one is positive."""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Floats
from ml.features.labels import Label, find_label, labels_of
from ml.table.cells.columns import Column

_YES = {"1", "true", "t", "yes", "y", "positive", "pos", "+", "是", "真", "有", "好", "正", "ja", "oui", "sí", "si"}
_NO = {"0", "-1", "false", "f", "no", "n", "negative", "neg", "-", "否", "假", "无", "坏", "负", "nein", "non"}


def encode_classes(
    target: Column, weights: Floats, positive: Label | None, inherited: Sequence[Label]
) -> tuple[list[Label], Floats]:
    """The classes in order, and each row's position among them. With two, the positive one is last.

    `inherited` is the order of the version in production, which is kept if its labels are the same.
    """
    if target.levels:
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
        totals = np.bincount(codes, weights)
        order.sort(key=lambda code: (_affirmation(classes[code]), -totals[code]))
    place_of = np.argsort(order).astype(np.float64)
    return [classes[code] for code in order], place_of[codes]


def _affirmation(label: Label) -> int:
    """1 for a word such as yes, -1 for one such as no, and otherwise 0."""
    word = str(label).lower()
    return (word in _YES) - (word in _NO)
