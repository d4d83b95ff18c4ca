"""A model's training profile: making one, adding rows to it, and holding other rows against it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.evaluation.drift import Profile, Shift, Spread
from ml.features.labels import label_feature
from ml.features.schema import Feature
from ml.models.model import Model

_CELLS_SAMPLED = 200_000
_ROWS_SAMPLED = (2000, 20_000)


def sample_of(rows: int, features: int) -> Ints:
    """The rows that a profile is made from."""
    size = int(np.clip(_CELLS_SAMPLED // features, *_ROWS_SAMPLED))
    return np.arange(rows) if rows <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def profiled(model: Model, matrix: Floats, unseen_outputs: Floats | None = None) -> Model:
    """`unseen_outputs` are for a model that answers its own training rows far more surely than any others.

    With classes, only its predicted class is alike on both.
    """
    by_class = len(model.classes) > 2 or bool(model.classes and unseen_outputs is not None)
    outputs = model.outputs(matrix) if unseen_outputs is None or by_class else unseen_outputs
    pairs = zip(_features(model, by_class), _columns(model, by_class, matrix, outputs), strict=True)
    *features, score = (Spread.of(feature, values) for feature, values in pairs)
    return replace(model, profile=Profile(features, score))


def with_more_rows(model: Model, matrix: Floats) -> Model:
    """For an update: the features' counts grow, and the score is the new model's on the new rows."""
    if model.profile is None:
        return profiled(model, matrix)
    fresh = profiled(model, matrix).profile
    assert fresh
    features = [
        replace(spread, counts=(spread.count(feature, values) + spread.counts).tolist())
        for spread, feature, values in zip(model.profile.features, model.inputs.features, matrix.T, strict=True)
    ]
    return replace(model, profile=Profile(features, fresh.score))


def drift(model: Model, batches: Iterable[tuple[Floats, ...]]) -> tuple[int, list[Shift], Shift]:
    """From matrices and their outputs: the number of rows, each feature's shift, and the score's."""
    assert model.profile
    by_class = bool(model.profile.score.levels)
    features = _features(model, by_class)
    counts = model.profile.counted(features, (_columns(model, by_class, *batch) for batch in batches))
    *shifts, score = map(Spread.shift, model.profile.spreads, features, counts)
    return int(counts[0].sum()), shifts, score


def _features(model: Model, by_class: bool) -> list[Feature]:
    name = "probability" if model.classes and not by_class else "prediction"
    return [*model.inputs.features, label_feature(name, model.classes) if by_class else Feature(name, "numeric")]


def _columns(model: Model, by_class: bool, matrix: Floats, outputs: Floats) -> list[Floats]:
    return [*matrix.T, model.decide(outputs).astype(np.float64) if by_class else outputs[:, -1]]
