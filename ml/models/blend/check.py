"""Checks of a file's blend."""

from typing import Any

from ml.export.file.faults import parsed, require
from ml.export.file.shapes import Shape
from ml.features.schema import Schema
from ml.models.additive import check as additive_check
from ml.models.trees.boosted import check as boosted_check


class StoredBlend(Shape):
    additive: dict[str, Any]
    boosted: dict[str, Any]


def check_fitted(stored: dict[str, Any], schema: Schema, classes: int) -> None:
    fitted = parsed(StoredBlend, stored, "fitted")
    require(not fitted.additive.get("scale"), "fitted.additive", "must not be a scorecard")
    additive_check.check_fitted(fitted.additive, schema, classes, "fitted.additive")
    boosted_check.check_fitted(fitted.boosted, schema, classes, "fitted.boosted")
