"""The settings of boosted trees."""

import math
from typing import Annotated, Literal, Self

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
    """The most splits on a path. It is never more than 200."""
    min_leaf_weight: float = Field(3.0, ge=0, le=1e30)
    """The fewest rows in a leaf. A row counts by its weight over that of a usual row."""
    l2: Annotated[float, Field(ge=0, le=1e15)] | Literal["auto"] = "auto"
    """How firmly a leaf's value is held to its parent's. `auto` is 15 in regression, and 1.5 with classes."""
    max_features: FeaturesTried | None = None
    """The features tried at each node, as a count or a share. By default half."""
    row_share: float = Field(0.8, gt=0, le=1)
    """The share of the rows that is drawn for each tree."""
    split_cost: Literal["none", "many_levels", "all"] = "all"
    """Which splits must gain more than luck would: those among a category's levels, or the deep ones too."""

    def filled(self, shape: Shape) -> Self:
        leaves = min(max(round(math.sqrt(shape.rows) / 3), _FEWEST_USUAL_LEAVES), _MOST_USUAL_LEAVES)
        settled = {
            "max_leaves": self.max_leaves or leaves,
            "l2": _USUAL_L2[shape.task] if self.l2 == "auto" else self.l2,
            "max_features": count_tried(self.max_features or 0.5, len(shape.features)),
        }
        if not self.early_stopping:
            settled |= {"trees": self.trees or 100, "learning_rate": self.learning_rate or 0.1}
        return super().filled(shape).model_copy(update=settled)

    def for_terms(self, inputs: int, terms: int) -> Self:
        return self.model_copy(update={"max_features": tried_of_terms(self.max_features, inputs, terms)})
