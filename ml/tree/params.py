"""The settings of the tree algorithms."""

from typing import Literal, Self

from pydantic import Field

from ml.messages import InputError
from ml.params import Params, Shape


class CartParams(Params):
    criterion: Literal["gini", "entropy", "squared_error"] | None = None
    """Trees: how splits are scored."""
    pruning: Literal["none"] = "none"
    """Trees: `none` grows the whole tree."""
    max_depth: int | None = Field(None, ge=0, le=1_000_000_000)
    """Trees: the most splits on a path. No limit by default."""
    min_leaf_weight: float = Field(0.0, ge=0)
    """Trees: the least weight on each side of a split."""

    def filled(self, shape: Shape) -> Self:
        criterion = self.criterion or ("squared_error" if shape.task == "regression" else "gini")
        if (criterion == "squared_error") != (shape.task == "regression"):
            raise InputError("invalid_params", f"The criterion {criterion!r} does not suit {shape.task}. Leave it out.")
        return self.model_copy(update={"criterion": criterion})
