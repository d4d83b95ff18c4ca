"""The fields of a linear model in a file, with their types and ranges."""

from typing import Annotated

from pydantic import Field

from ml.export.file.shapes import Count, Large, Many, Moderate, Shape, Text


class StoredQuadratic(Shape):
    centre: Many[Moderate]
    loss: Moderate
    gradient: Many[Moderate]
    diagonal: Many[Moderate] = Field([])
    lower_triangle: Many[Moderate] = Field([])


class StoredMemory(Shape):
    support: Many[Annotated[float, Field(ge=0, le=1e100)]]
    quadratics: Many[StoredQuadratic]


class StoredUnit(Shape):
    mean: Large
    scale: float = Field(ge=1e-150, le=1e150)


class StoredLinear(Shape):
    means: Many[float]
    scales: Many[Annotated[float, Field(ge=1e-300)]]
    interactions: Many[Annotated[list[Count], Field(min_length=2, max_length=2)]] = Field(max_length=5000)
    coefficients: Many[Annotated[float, Field(ge=-1e150, le=1e150)]] = Field(max_length=5_000_000)
    one_vs_rest: bool
    references: dict[Text, Count]
    has_reference_class: bool
    standard_errors: Many[Annotated[float, Field(gt=0, le=1e250)] | None] | None
    memory: StoredMemory | None
    penalties: Many[Annotated[float, Field(gt=0, le=1e100)]] | None = None
    target_unit: StoredUnit | None = None
    residual_freedom: float | None = Field(None, ge=1)
