"""A model's training profile: making one, adding rows to it, and holding other rows against it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.evaluation.drift import Profile, Shift, Spread
from ml.features.labels import label_feature
from ml.features.schema import Feature
from ml.models.model import Model

_CELLS_SAMPLED = 200_000
_ROWS_SAMPLED = (2000, 20_000)
# How often rows from the source of the training rows raise an alarm, over all the features together.
_FALSE_ALARMS = 0.005


def sample_of(rows: int, features: int) -> Ints:
    """The rows that a profile is made from."""
    size = int(np.clip(_CELLS_SAMPLED // features, *_ROWS_SAMPLED))
    return np.arange(rows) if rows <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def profiled(model: Model, matrix: Floats, unseen_outputs: Floats | None = None) -> Model:
    """`unseen_outputs` are for a model that answers its own training rows more surely than any others."""
    by_class = len(model.classes) > 2
    outputs = model.outputs(matrix) if unseen_outputs is None else unseen_outputs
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


class Origin(NamedTuple):
    """What a version's record tells of its training, where it does."""

    rows: int | None
    order_by: str | None
    is_readable: bool


class Tally:
    """New rows, counted in the bins of a model's profile."""

    def __init__(self, model: Model) -> None:
        assert model.profile
        self._model, self._spreads, self._by_class = model, model.profile.spreads, bool(model.profile.score.levels)
        self._features = _features(model, self._by_class)
        self._counts = [np.zeros(len(spread.counts), np.int64) for spread in self._spreads]

    @property
    def rows(self) -> int:
        return int(self._counts[0].sum())

    def add(self, matrix: Floats, outputs: Floats) -> None:
        columns = _columns(self._model, self._by_class, np.asfortranarray(matrix), np.array(outputs))
        for counts, spread, feature, values in zip(self._counts, self._spreads, self._features, columns, strict=True):
            counts += spread.count(feature, values)

    def shifts(self, origin: Origin) -> tuple[list[Shift], Shift]:
        """Each feature's, and the score's."""
        shifts = []
        for counts, spread, feature in zip(self._counts, self._spreads, self._features, strict=True):
            judged, judged_counts = spread.of_gaps(counts) if _passes(feature, origin) else (spread, counts)
            shifts.append(judged.shift(feature, judged_counts, _FALSE_ALARMS / len(self._counts), origin.rows))
        score = shifts.pop()
        if not self._score_speaks_alone(origin):
            score["drifted"] &= any(shift["drifted"] for shift in shifts)
        return shifts, score

    def _score_speaks_alone(self, origin: Origin) -> bool:
        """Not if it moves with time, or if the model has learned single rows, whose scores new rows never have."""
        *pairs, _ = zip(self._features, self._spreads, strict=True)
        has_rare_values = any(one.type == "text" or len(one.levels) > len(spread.levels) for one, spread in pairs)
        return origin.is_readable and not has_rare_values and not any(_passes(one, origin) for one, _ in pairs)


def _passes(feature: Feature, origin: Origin) -> bool:
    """Whether it tells the time, of which new rows always have a later one."""
    return feature.spelling != "time" if feature.type == "datetime" else feature.name == origin.order_by


def _features(model: Model, by_class: bool) -> list[Feature]:
    name = "probability" if model.classes and not by_class else "prediction"
    return [*model.inputs.features, label_feature(name, model.classes) if by_class else Feature(name, "numeric")]


def _columns(model: Model, by_class: bool, matrix: Floats, outputs: Floats) -> list[Floats]:
    return [*matrix.T, model.decide(outputs).astype(np.float64) if by_class else outputs[:, -1]]
