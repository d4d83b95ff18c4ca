"""Checks of a file's additive model or scorecard."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from ml.export.file.check_tables import check_table
from ml.export.file.faults import distinct, parsed, require
from ml.export.file.shapes import Large, Many, Shape, StoredTable
from ml.features.schema import Schema
from ml.models.additive.model import AdditiveModel
from ml.models.additive.params import AdditiveParams, Points, ScorecardParams
from ml.models.kind import Guess
from ml.models.model import Model
from ml.models.problem import score_count

_MOST_TABLES, _MOST_POINTS = 100_000, 1e12
_Amount = Annotated[float, Field(ge=0, le=1e150)]


class StoredShape(StoredTable):
    rows: Many[_Amount]
    errors: Many[_Amount] | None = None
    events: Many[_Amount] | None = None


class StoredAdditive(Shape):
    tables: Many[StoredShape] = Field(max_length=_MOST_TABLES)
    base: Many[Large] | None = None
    scale: Points | None = None


def check_fitted(stored: dict[str, Any], schema: Schema, classes: int, place: str = "fitted") -> None:
    fitted, lines = parsed(StoredAdditive, stored, place), score_count(classes)
    if fitted.scale:
        is_whole = fitted.scale.model_fields_set == Points.model_fields.keys()
        require(is_whole and classes == 2 and fitted.tables, f"{place}.scale", "needs its fields, two classes, a table")
    else:
        require(len(fitted.base or ()) == lines, f"{place}.base", f"must have {lines:,} items")
    for index, table in enumerate(fitted.tables):
        _check_shape(table, schema, lines, f"{place}.tables.{index}")
        if fitted.scale:
            _check_points(table, f"{place}.tables.{index}")
    terms = [frozenset(axis.term for axis in table.axes) for table in fitted.tables]
    require(distinct(terms), f"{place}.tables", "must each be of other terms")


def _check_shape(table: StoredShape, schema: Schema, lines: int, place: str) -> None:
    cells = check_table(table, schema, lines, place)
    for name in ("rows", "errors", "events"):
        amounts = getattr(table, name)
        require(amounts is None or len(amounts) == cells, f"{place}.{name}", f"must have {cells:,} items")
    require(sum(table.rows) > 1e-100, f"{place}.rows", "must not all be 0")


def _check_points(table: StoredShape, place: str) -> None:
    require(len(table.axes) == 1 and table.axes[0].kind != "curve", f"{place}.axes", "must be one axis of bins")
    are_whole = all(value.is_integer() and abs(value) < _MOST_POINTS for value in table.values)
    require(are_whole, f"{place}.values", "must be whole points")
    require(table.events is not None, f"{place}.events", "must be there")


def check_params(model: Model, params: AdditiveParams | ScorecardParams) -> None:
    fitted: AdditiveModel = model.predictor
    claimed = params.points.model_dump() if isinstance(params, ScorecardParams) else None
    require(claimed == (fitted.scale and asdict(fitted.scale)), "origin", "must agree with the model's points")


def guess_origin(fitted: AdditiveModel) -> Guess:
    return Guess("scorecard", {"points": asdict(fitted.scale)}) if fitted.scale else Guess("additive", {})
