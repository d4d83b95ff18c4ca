"""A fitted additive model or scorecard: a sum of tables, a link, and what the training rows showed in each cell."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.features.schema import Schema
from ml.models.links import LOGIT, Link, link_for
from ml.models.problem import Parts
from ml.models.tables import Axis, Sum, Table


class Support(NamedTuple):
    """The weight of the rows in each cell of a table. A curve also has errors, and a scorecard positive rows."""

    rows: Floats
    errors: Floats | None = None
    events: Floats | None = None


@dataclass(frozen=True)
class Scale:
    """`base` points mean `odds` to 1 against the positive class, and `double` more points double those odds."""

    base: float
    odds: float
    double: float

    @property
    def unit(self) -> float:
        """The log-odds of the positive class for each point."""
        return -math.log(2.0) / self.double

    @property
    def at_no_points(self) -> float:
        return -math.log(self.odds) - self.unit * self.base


@dataclass
class AdditiveModel:
    """With a `scale` it is a scorecard, and its tables hold whole points."""

    kind = "additive"

    schema: Schema
    sum: Sum
    link: Link
    supports: list[Support]
    scale: Scale | None = None

    @property
    def used_terms(self) -> list[int]:
        return [term for table in self.sum.tables for term in table.terms]

    def predict(self, matrix: Floats) -> Floats:
        return self.sum.outputs(matrix, self.link)

    def points(self, matrix: Floats) -> Ints:
        return np.asarray(self.sum.by_term(matrix, np.zeros(len(matrix), np.int64)).sum(axis=1), np.int64)

    def means(self) -> list[Floats]:
        """Each table's mean over the training rows, for each line."""
        return [np.tensordot(own.rows / own.rows.sum(), table.values, len(table.axes)) for table, own in self.parts()]

    def variances(self) -> Floats:
        """Of each table's part in the scores, over the training rows."""
        found = []
        for (table, support), mean in zip(self.parts(), self.means(), strict=True):
            squares = np.square(self.sum.unit * (table.values - mean)).mean(axis=-1)
            found.append(np.average(squares, weights=support.rows))
        return np.array(found)

    def parts(self) -> list[tuple[Table, Support]]:
        return list(zip(self.sum.tables, self.supports, strict=True))

    def to_json(self) -> dict[str, Any]:
        tables = [
            table.to_json() | {name: one.ravel() for name, one in support._asdict().items() if one is not None}
            for table, support in self.parts()
        ]
        return {"tables": tables, **({"scale": asdict(self.scale)} if self.scale else {"base": self.sum.base})}

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "AdditiveModel":
        tables, supports = list(map(Table.from_json, stored["tables"])), []
        for table, own in zip(tables, stored["tables"], strict=True):
            shape = table.values.shape[:-1]
            arrays = {name: np.array(own[name], np.float64).reshape(shape) for name in Support._fields if own.get(name)}
            supports.append(Support(**arrays))
        if stored.get("scale"):
            return cls.scorecard(schema, tables, supports, Scale(**stored["scale"]))
        return cls(schema, Sum(tables, np.array(stored["base"], np.float64)), link_for(classes), supports)

    @classmethod
    def scorecard(cls, schema: Schema, tables: list[Table], supports: list[Support], scale: Scale) -> "AdditiveModel":
        return cls(schema, Sum(tables, np.array([scale.at_no_points]), scale.unit), LOGIT, supports, scale)


class AdditiveExplainer:
    """A term's contribution is its table's value, counted from the table's mean. A pair's is shared equally."""

    def __init__(self, model: AdditiveModel) -> None:
        self._sum = model.sum
        self._means = np.zeros((len(model.sum.base), len(model.schema.names)))
        # An additive model's tables are centred already, and its explanation is to be exactly their values.
        if model.scale:
            for table, mean in zip(model.sum.tables, model.means(), strict=True):
                self._means[:, table.terms[0]] += mean
        self._bases = model.sum.base + model.sum.unit * self._means.sum(axis=1)

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        lines = classes if len(self._bases) > 1 else np.zeros(len(matrix), np.int64)
        contributions = self._sum.unit * (self._sum.by_term(matrix, lines) - self._means[lines])
        return Parts(self._bases[lines], contributions + 0.0, None)


def specimen(schema: Schema) -> AdditiveModel:
    table = Table((Axis(0, "curve", np.zeros(1)),), np.zeros((2, 1)))
    return AdditiveModel(schema, Sum([table], np.zeros(1)), LOGIT, [Support(np.ones(2))])
