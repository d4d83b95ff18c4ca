"""Boosted trees: a link applied to a base and the sum of a grove's leaves."""

from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Schema
from ml.models.links import IDENTITY, link_for
from ml.models.trees.boosted.grove import Grove
from ml.models.trees.boosted.routes import routes_of
from ml.models.trees.boosted.scoring import Scorer
from ml.models.trees.layout import LEAF

MOST_NODES, MOST_DEPTH = 10_000_000, 200


class BoostedModel:
    """`base` has an item for each score. `means` are the terms' usual values, which only plots and reasons read."""

    kind = "boosted"

    def __init__(self, schema: Schema, classes: int, grove: Grove, base: Floats, means: Floats) -> None:
        self.schema, self.link, self.grove, self.base, self.means = schema, link_for(classes), grove, base, means
        self.routes = routes_of(grove, schema.categorical)
        self.scores = Scorer(self.routes, grove.number, base, IDENTITY).outputs
        self.predict = Scorer(self.routes, grove.number, base, self.link).outputs

    @property
    def used_terms(self) -> list[int]:
        terms: list[int] = self.routes.columns["feature"].tolist()
        return terms

    def to_json(self) -> dict[str, Any]:
        return {"base": self.base, "means": self.means, "trees": self.grove.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "BoostedModel":
        base, means = (np.array(stored[name], np.float64) for name in ("base", "means"))
        return cls(schema, classes, Grove.from_json(stored["trees"]), base, means)


def specimen(schema: Schema) -> BoostedModel:
    one, zero = np.ones(1, np.int64), np.zeros(1, np.int64)
    leaf = Grove(one, zero, LEAF * one, np.zeros(1), zero, zero, zero[:0], np.ones(1))
    return BoostedModel(schema, 2, leaf, np.zeros(1), np.zeros(len(schema.names)))
