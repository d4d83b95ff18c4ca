"""The fields of a model file, with their types and ranges. How they must agree is checked afterwards."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from ml.evaluation.calibration import Method
from ml.models.problem import MAX_CLASSES
from ml.models.tables import AxisKind
from ml.table.cells.columns import ColumnType, Currency, Spelling
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS

_Item = TypeVar("_Item")
# Otherwise a long list of wrong items makes as many errors.
Many = Annotated[list[_Item], Field(fail_fast=True)]

Text = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Place = Annotated[int, Field(ge=-2, lt=2**31)]
# Room for the sums and products that prediction makes of them.
Moderate = Annotated[float, Field(ge=-1e100, le=1e100)]
Large = Annotated[float, Field(ge=-1e250, le=1e250)]
# A share may be over 1 by a rounding error.
Share = Annotated[float, Field(ge=0, le=1 + 1e-9)]
Whole = Annotated[int, Field(gt=-EXACT_WHOLE_NUMBERS, lt=EXACT_WHOLE_NUMBERS)]


class Shape(BaseModel, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True):
    pass


class StoredRange(Shape):
    least: float
    greatest: float
    lower_limit: float
    upper_limit: float
    missing_outside: bool


class StoredFeature(Shape):
    name: Text
    type: ColumnType
    levels: Many[Text]
    had_missing: bool
    missing_markers: Many[Text]
    spelling: Spelling | None = None
    currency: Currency | None = None
    range: StoredRange | None = None


class StoredCurve(Shape):
    x: Many[Moderate]
    y: Many[Moderate]


class StoredCalibration(Shape):
    method: Method
    curves: Many[StoredCurve]


class StoredSpread(Shape):
    edges: Many[float]
    levels: Many[Text]
    counts: Many[Annotated[int, Field(ge=0, le=10**14)]]


class StoredProfile(Shape):
    features: Many[StoredSpread]
    score: StoredSpread


class StoredDerivation(Shape):
    input: Count
    derivation: Text
    fitted: dict[str, Any]


class StoredAxis(Shape):
    term: Count
    kind: AxisKind
    points: Many[float]


class StoredTable(Shape):
    axes: Many[StoredAxis] = Field(min_length=1, max_length=2)
    # Room for the squares that a plot or an importance makes of them.
    values: Many[Annotated[float, Field(ge=-1e150, le=1e150)]]


class StoredIntervals(Shape):
    base: float
    tables: Many[StoredTable] = Field(max_length=1000)
    levels: Many[Annotated[float, Field(gt=0, lt=1)]] = Field(min_length=1)
    factors: Many[Annotated[float, Field(ge=0, le=1e100)]]


class Origin(Shape):
    """What a version needs to know of how its model was made."""

    algorithm: Text
    params: dict[str, Any]
    weight: Text | None = None
    class_weights: Many[Annotated[float, Field(ge=1e-30, le=1e30)]] | None = None
    left_out: Many[Text] = Field([])
    importances: dict[Text, Share] | None = None
    imported_from: Text | None = None


class StoredModel(Shape):
    format_version: Literal[1, 2]
    target: Text
    classes: Many[Text | bool | Whole | float] = Field(max_length=MAX_CLASSES)
    tie_order: Many[Count]
    features: Many[StoredFeature] = Field(min_length=1)
    calibration: StoredCalibration | None = None
    threshold: Share | None = None
    profile: StoredProfile | None = None
    terms: Many[StoredDerivation] = Field([])
    intervals: StoredIntervals | None = None
    kind: Text
    fitted: dict[str, Any]
    origin: Origin | None = None
