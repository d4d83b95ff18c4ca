"""An additive model or a scorecard as a document of its tables."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from ml.base.arrays import Floats
from ml.features.labels import Label
from ml.features.schema import Feature
from ml.models.additive.model import AdditiveModel, Support
from ml.models.additive.params import Points
from ml.models.additive.wording import bounds_by_slot, levels_by_slot, slot_labels
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.params import QueryOptions
from ml.models.tables import Axis, Table


class _Described(BaseModel, serialize_by_alias=True, validate_by_name=True, use_attribute_docstrings=True):
    pass


class ShapeAxis(_Described):
    """After its `knots` or its `levels` comes one more slot, for a missing value."""

    feature: str
    knots: list[float | str] | None = None
    """Between two knots a value takes a share of each, and beyond them it takes the nearest."""
    levels: list[list[str]] | None = None
    """The levels in each slot."""
    labels: list[str]
    """Each slot in words, the last one too."""


class ScorecardBin(_Described):
    label: str
    low: float | str | None = None
    """A number is in the bin if it is at least this, and under `high`."""
    high: float | str | None = None
    levels: list[str] | None = None
    missing: bool = False
    rows: float
    event_rate: float | None
    """The share of its rows that are of the positive class."""
    weight_of_evidence: float | None
    """The logarithm of its share of the negative rows over its share of the positive ones."""
    points: int


class TableShape(_Described):
    features: list[str]
    """One term, or the two of a pair."""
    class_: Label | None = Field(validation_alias="class", serialization_alias="class")
    """The class whose score it adds to; with two classes, the positive one."""
    importance: float
    """Its share of the tables' standard deviations over the training rows."""
    axes: list[ShapeAxis]
    values: list[float] | list[list[float]]
    """What each slot adds to the score. A pair has a list for each slot of its first axis."""
    rows: list[float] | list[list[float]]
    """The training rows in each slot."""
    errors: list[float] | None = None
    """Each value's standard error, with the other tables taken as known."""
    bins: list[ScorecardBin] | None = None
    information_value: float | None = None


class Shapes(_Described):
    """A row's score is the base plus its value in each shape: a number, log-odds, or on a scorecard its points."""

    base: list[float]
    """One, or one for each of more than two classes."""
    points: Points | None
    """What a scorecard's points mean."""
    shapes: list[TableShape]
    """The most important first."""


def shapes_view(model: Model, outline: Outline, options: QueryOptions) -> Shapes:
    fitted: AdditiveModel = model.predictor
    spreads, lines = np.sqrt(fitted.variances()), len(fitted.sum.base)
    shapes = []
    for place in np.argsort(-spreads, kind="stable").tolist():
        table, support = fitted.sum.tables[place], fitted.supports[place]
        features = [fitted.schema.features[term] for term in table.terms]
        shared: dict[str, Any] = {
            "features": [feature.name for feature in features],
            "importance": spreads[place] / (spreads.sum() or 1.0),
            "axes": list(map(_axis, table.axes, features)),
            "rows": support.rows.tolist(),
            "errors": None if support.errors is None else support.errors.tolist(),
        }
        if fitted.scale:
            shared["bins"], shared["information_value"] = bins_of(table, support, features[0])
        for line, label in enumerate(model.classes[-lines:] or [None]):
            shapes.append(TableShape(class_=label, values=table.values[..., line].tolist(), **shared))
    if fitted.scale:
        return Shapes(base=[0.0], points=Points(**asdict(fitted.scale)), shapes=shapes)
    return Shapes(base=fitted.sum.base.tolist(), points=None, shapes=shapes)


def _axis(axis: Axis, feature: Feature) -> ShapeAxis:
    return ShapeAxis(
        feature=feature.name,
        knots=list(map(feature.show, axis.points.tolist())) if axis.kind == "curve" else None,
        levels=levels_by_slot(axis, feature) if axis.kind == "groups" else None,
        labels=slot_labels(axis, feature),
    )


def bins_of(table: Table, support: Support, feature: Feature) -> tuple[list[ScorecardBin], float]:
    """A scorecard's bins of one feature, and its information value."""
    assert support.events is not None
    [axis], rows, events = table.axes, support.rows, support.events
    evidence, information = _evidence(np.maximum(rows - events, 0.0), events)
    contents: list[dict[str, Any]]
    if axis.kind == "groups":
        contents = [{"levels": levels} for levels in levels_by_slot(axis, feature)]
    else:
        contents = [{"low": _bound(feature, low), "high": _bound(feature, high)} for low, high in bounds_by_slot(axis)]
    contents.append({"missing": True})
    labels = slot_labels(axis, feature)
    bins = [
        ScorecardBin(
            label=label,
            rows=rows[slot],
            event_rate=events[slot] / rows[slot] if rows[slot] else None,
            weight_of_evidence=evidence[slot] if rows[slot] else None,
            points=int(table.values[slot, 0]),
            **held,
        )
        for slot, (label, held) in enumerate(zip(labels, contents, strict=True))
    ]
    return bins, information


def _evidence(others: Floats, events: Floats) -> tuple[Floats, float]:
    """A bin with rows of only one class gets half a row of each more, or its weight would be infinite."""
    padding = 0.5 * ((others < 1e-9 * events) | (events < 1e-9 * others))
    is_held = others + events > 0
    of_others, of_events = (np.where(is_held, (side + padding) / (side.sum() or 1.0), 1.0) for side in (others, events))
    evidence = np.log(of_others / of_events)
    return evidence, float((of_others - of_events) @ evidence)


def _bound(feature: Feature, value: float) -> float | str | None:
    return None if math.isinf(value) else feature.show(value)
