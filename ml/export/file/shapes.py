"""The fields of a model file, with their types and ranges. How they must agree is checked afterwards."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from ml.evaluation.calibration import Method
from ml.models.problem import MAX_CLASSES
from ml.table.cells.columns import ColumnType, Spelling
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


class StoredFeature(Shape):
    name: Text
    type: ColumnType
    levels: Many[Text]
    had_missing: bool
    missing_markers: Many[Text]
    spelling: Spelling | None = None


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


class StoredTree(Shape):
    feature: Many[Place]
    threshold: Many[float]
    children: Many[Count]
    missing_branch: Many[Place]
    other_branch: Many[Count]
    entries: Many[Count]
    totals: Many[Large]
    entry_key: Many[Count]
    entry_value: Many[float]
    candidates: Many[Count] = Field([])
    candidate_feature: Many[Place] = Field([])
    candidate_branches: Many[Count] = Field([])
    candidate_threshold: Many[float] = Field([])
    candidate_score: Many[Large] = Field([])
    candidate_gain: Many[Large] = Field([])
    candidate_intrinsic_value: Many[Large] = Field([])
    candidate_gini_index: Many[Large] = Field([])


class StoredTrees(Shape):
    smoothing: float = Field(ge=0, le=1e15)
    means: Many[float]
    trees: Many[StoredTree] = Field(min_length=1, max_length=10_000)


class StoredQuadratic(Shape):
    centre: Many[Moderate]
    loss: Moderate
    gradient: Many[Moderate]
    diagonal: Many[Moderate] = Field([])
    lower_triangle: Many[Moderate] = Field([])


class StoredMemory(Shape):
    support: Many[Annotated[float, Field(ge=0, le=1e100)]]
    quadratics: Many[StoredQuadratic]


class StoredLogistic(Shape):
    means: Many[float]
    scales: Many[Annotated[float, Field(ge=1e-300)]]
    interactions: Many[Annotated[list[Count], Field(min_length=2, max_length=2)]] = Field(max_length=5000)
    coefficients: Many[Moderate] = Field(max_length=5_000_000)
    one_vs_rest: bool
    references: dict[Text, Count]
    has_reference_class: bool
    standard_errors: Many[Annotated[float, Field(gt=0, le=1e250)] | None] | None
    memory: StoredMemory


class Origin(Shape):
    """What a version needs to know of how its model was made."""

    algorithm: Text
    params: dict[str, Any]
    weight: Text | None = None
    class_weights: Many[Annotated[float, Field(ge=1e-30, le=1e30)]] | None = None
    left_out: Many[Text] = Field([])
    importances: dict[Text, Share] | None = None


class StoredModel(Shape):
    format_version: Literal[1]
    target: Text
    classes: Many[Text | bool | Whole | float] = Field(max_length=MAX_CLASSES)
    tie_order: Many[Count]
    features: Many[StoredFeature] = Field(min_length=1)
    calibration: StoredCalibration | None = None
    threshold: Share | None = None
    profile: StoredProfile | None = None
    kind: Literal["logistic", "trees"]
    fitted: dict[str, Any]
    origin: Origin | None = None
