"""The logged rows that have their outcomes, gathered for measuring."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.monitoring.bundles import Bundle
from ml.base.arrays import Floats
from ml.evaluation.scores import Scored
from ml.models.model import Model

# For each version: two million rows of two classes.
_MOST_OUTPUTS = 4_000_000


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
        return self if inside.all() else Rows(*(array.compress(inside, axis=0) for array in self))


class Labelled:
    """`features` gives the position of a feature in each version that has it."""

    def __init__(self, features: Mapping[int, int]) -> None:
        self.is_cut, self._features, self._outputs = False, features, Counter[int]()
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
            own = Rows(*(array.compress(answered, axis=0) for array in rows))
            self._shadowed[version, shadow].append((own, answers.compress(answered, axis=0)))

    def of_version(self, version: int) -> Rows | None:
        return _joined(self._own[version])

    def of_shadow(self, version: int, shadow: int) -> tuple[Rows, Rows] | None:
        """The rows that both answered, with the outputs of each."""
        pairs = self._shadowed[version, shadow]
        own = _joined([rows for rows, _ in pairs])
        return own and (own, own._replace(outputs=np.vstack([answers for _, answers in pairs])))


def _joined(parts: list[Rows]) -> Rows | None:
    if not any(len(part.labels) for part in parts):
        return None
    return Rows(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
