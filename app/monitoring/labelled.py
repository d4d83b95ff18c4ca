"""The logged rows that have their outcomes, gathered for measuring."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from app.monitoring.bundles import Bundle
from app.monitoring.schemas import Measured
from ml.base.arrays import Flags, Floats
from ml.evaluation.scores import Scored, intervals_of, scores
from ml.features.labels import Label, label_feature
from ml.models.model import Model

# For each version: two million rows of two classes.
_MOST_OUTPUTS = 4_000_000


def places_among(classes: Sequence[Label], labels: Iterable[Label | None]) -> Floats:
    """The number of each label's class: UNSEEN if it has none, and NaN for a label that is missing."""
    return np.array(list(map(label_feature("", classes).code, labels)))


class Rows(NamedTuple):
    """`values` are those of the feature that was asked for, if any."""

    days: Floats
    labels: Floats
    outputs: Floats
    values: Floats

    def scored(self, model: Model) -> Scored:
        decisions = model.decide(self.outputs) if model.classes else None
        return Scored(self.labels, np.ones(len(self.labels)), self.outputs, decisions)

    def between(self, since: float, until: float) -> "Rows":
        inside = (self.days >= since) & (self.days < until)
        return self if inside.all() else self.where(inside)

    def where(self, chosen: Flags) -> "Rows":
        return Rows(*(array.compress(chosen, axis=0) for array in self))


class Labelled:
    """`features` gives the position of a feature in each version that has it."""

    def __init__(self, features: Mapping[int, int]) -> None:
        self.is_cut = False
        self._features = features
        self._outputs = Counter[int]()
        self._own = defaultdict[int, list[Rows]](list)
        self._shadowed = defaultdict[tuple[int, int], list[tuple[Rows, Floats]]](list)

    @property
    def arrays(self) -> list[str]:
        """Those that it needs of a bundle."""
        return ["labels", "outputs", "shadow_outputs", *(["inputs"] if self._features else [])]

    def add(self, bundle: Bundle) -> None:
        if "labels" not in bundle.arrays:
            return
        version, shadow, _ = bundle.source
        known, arrays = np.flatnonzero(~np.isnan(bundle.labels)), bundle.arrays
        if self._outputs[version] >= _MOST_OUTPUTS:
            self.is_cut |= len(known) > 0
            return
        values = arrays["inputs"][:, self._features[version]] if version in self._features else bundle.labels
        rows = Rows(*(array.take(known, axis=0) for array in (bundle.days, bundle.labels, arrays["outputs"], values)))
        self._own[version].append(rows)
        self._outputs[version] += len(known) * max(rows.outputs.shape[1], 2)
        if shadow and "shadow_outputs" in arrays:
            answers = arrays["shadow_outputs"].take(known, axis=0)
            answered = ~np.isnan(answers[:, 0])
            self._shadowed[version, shadow].append((rows.where(answered), answers.compress(answered, axis=0)))

    def of_version(self, version: int) -> Rows | None:
        return _joined(self._own[version])

    def of_shadow(self, version: int, shadow: int) -> tuple[Rows, Rows] | None:
        """The rows that both answered, with the outputs of each."""
        pairs = self._shadowed[version, shadow]
        own = _joined([rows for rows, _ in pairs])
        if own is None:
            return None
        return own, own._replace(outputs=np.vstack([answers for _, answers in pairs]))


def measure(figures: Measured, scored: Scored) -> None:
    """Fill in the figures that follow from these rows."""
    figures.labelled_rows, figures.metrics = len(scored.target), scores(scored)
    figures.intervals = intervals_of(figures.metrics)


def _joined(parts: list[Rows]) -> Rows | None:
    if not any(len(part.labels) for part in parts):
        return None
    return Rows(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
