"""The settings of boosted trees."""

import math
from typing import Literal, Self

from pydantic import Field

from ml.models.monotone import MonotoneParams
from ml.models.params import Shape
from ml.models.trees.params import FeaturesTried, count_tried, tried_of_terms

MOST_LEAVES = 1024
_FEWEST_USUAL_LEAVES, _MOST_USUAL_LEAVES = 32, 255
# A row's curvature is 1 in regression, and with classes about a tenth of that.
_USUAL_L2 = {"regression": 15.0, "classification": 1.5}


class BoostedParams(MonotoneParams):
    trees: int | None = Field(None, ge=1, le=10_000)
    """The number of rounds, or with `early_stopping` the most. Above two classes, a round has a tree for each."""
    learning_rate: float | None = Field(None, ge=1e-4, le=1)
    """The share of each tree's correction that is applied. By default it follows from how much there is to learn."""
    early_stopping: bool = True
    """Whether rows that are held out decide the number of rounds. If not, the defaults are 100 at a rate of 0.1."""
    max_leaves: int | None = Field(None, ge=2, le=MOST_LEAVES)
    """For each tree. By default 32, and from 10,000 rows on more, up to 255."""
    max_depth: int | None = Field(None, ge=1, le=1_000_000_000)
    """The most splits on a path. No limit by default."""
    min_leaf_weight: float = Field(3.0, ge=0, le=1e30)
    """The fewest rows in a leaf. A row counts by its weight over that of a usual row."""
    l2: float | None = Field(None, ge=0, le=1e15)
    """How firmly a leaf's value is held to its parent's: 15 by default in regression, and 1.5 with classes."""
    max_features: FeaturesTried = 0.5
    """The features tried at each node, as a count or a share."""
    row_share: float = Field(0.8, gt=0, le=1)
    """The share of the rows that is drawn for each tree."""
    split_cost: Literal["none", "many_levels", "all"] = "all"
    """Which splits must gain more than luck would: those among a category's levels, or the deep ones too."""

    def filled(self, shape: Shape) -> Self:
        leaves = min(max(round(math.sqrt(shape.rows) / 3), _FEWEST_USUAL_LEAVES), _MOST_USUAL_LEAVES)
        defaults = {"max_leaves": leaves, "l2": _USUAL_L2[shape.task]}
        if not self.early_stopping:
            defaults |= {"trees": 100, "learning_rate": 0.1}
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        tried = count_tried(self.max_features, len(shape.features))
        return super().filled(shape).model_copy(update={**missing, "max_features": tried})

    def for_terms(self, inputs: int, terms: int) -> Self:
        return self.model_copy(update={"max_features": tried_of_terms(self.max_features, inputs, terms)})
