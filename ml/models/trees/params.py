"""The settings of the tree algorithms, which differ only in these."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from ml.base.messages import InputError, advise
from ml.models.params import Params, Shape

Criterion = Literal["entropy", "gain_ratio", "gini", "squared_error"]
Pruning = Literal["none", "pre", "post", "pessimistic", "cost_complexity"]
FeaturesTried = Annotated[int, Field(ge=1, le=10**9)] | Annotated[float, Field(gt=0, le=1)] | Literal["sqrt", "all"]

# A forest's leaves grow with the table beyond this many rows, which bounds the size of its model.
_FOREST_ROWS = 20_000


class TreeParams(Params):
    multiway: ClassVar[bool] = False
    oblique: ClassVar[bool] = False
    usual: ClassVar[tuple[Criterion, Pruning]] = ("gini", "cost_complexity")

    criterion: Criterion | None = None
    """How splits are scored. `entropy` is information gain, and `gain_ratio` is C4.5's rule."""
    pruning: Pruning | None = None
    """`none` grows the whole tree, with no smoothing. `pre` and `post` prune against a validation set."""
    missing: Literal["fractional", "branch"] | None = None
    """Whether a row with a missing value goes down every branch in shares, or down one that is learned."""
    max_depth: int | None = Field(None, ge=0, le=1_000_000_000)
    """The most splits on a path. No limit by default."""
    min_leaf_weight: float | None = Field(None, ge=0, le=1e30)
    """The least weight that two branches of a split must each have."""
    smoothing: float | None = Field(None, ge=0, le=1e15)
    """The weight, spread evenly over the classes, that is added to each leaf."""
    split_cost: Literal["none", "many_levels", "all"] | None = None
    """Which splits pay for the choices that they had, so that luck does not win."""

    @property
    def is_one_tree(self) -> bool:
        return True

    def filled(self, shape: Shape) -> Self:
        defaults = self._defaults(shape)
        filled = self.model_copy(update=defaults | self.model_dump(exclude_none=True))
        regression = shape.task == "regression"
        if (filled.criterion == "squared_error") != regression:
            cause = f"The criterion {filled.criterion!r} does not suit {shape.task}."
            raise _unsuitable(cause, "criterion", defaults["criterion"])
        if regression and filled.pruning == "pessimistic":
            raise _unsuitable("Pessimistic pruning does not suit regression.", "pruning", self.usual[1])
        return filled

    def _defaults(self, shape: Shape) -> dict[str, Any]:
        criterion, pruning = self.usual[0], self.pruning or self.usual[1]
        # The textbook's prunings start from its plain tree.
        plain = pruning in ("none", "pre", "post")
        regression, whole = shape.task == "regression", self.pruning == "none"
        least_leaf = min(5 if regression else 2, shape.rows // 5)
        cost = "many_levels" if plain else "all"
        return {
            "criterion": "squared_error" if regression else criterion,
            "pruning": pruning,
            "missing": "fractional" if self.multiway else "branch",
            "min_leaf_weight": 0.0 if plain else float(least_leaf),
            "smoothing": 0.0 if whole or regression else 1.0,
            "split_cost": "none" if whole else cost,
        }


class Id3Params(TreeParams):
    multiway = True
    usual = ("entropy", "pessimistic")


class C45Params(TreeParams):
    multiway = True
    usual = ("gain_ratio", "pessimistic")


class ObliqueParams(TreeParams):
    oblique = True


class ForestParams(TreeParams):
    usual = ("gini", "none")

    trees: int = Field(100, ge=1, le=10_000)
    """The number of trees."""
    max_features: FeaturesTried | None = None
    """The features tried at each node, as a count or a share."""

    @property
    def is_one_tree(self) -> bool:
        return self.trees == 1

    def filled(self, shape: Shape) -> Self:
        if self.pruning not in (None, "none"):
            raise _unsuitable("A forest's trees are not pruned.", "pruning", "none")
        wanted = self.max_features or ("sqrt" if shape.task == "classification" else 0.5)
        return super().filled(shape).model_copy(update={"max_features": count_tried(wanted, len(shape.features))})

    def for_terms(self, inputs: int, terms: int) -> Self:
        return self.model_copy(update={"max_features": tried_of_terms(self.max_features, inputs, terms)})

    def _defaults(self, shape: Shape) -> dict[str, Any]:
        defaults = super()._defaults(shape)
        return defaults | {
            "min_leaf_weight": float(shape.rows // _FOREST_ROWS),
            "smoothing": defaults["smoothing"] / 10,
        }


def count_tried(wanted: FeaturesTried, features: int) -> int:
    if isinstance(wanted, int):
        return wanted
    if wanted == "all":
        return features
    count = math.sqrt(features) if wanted == "sqrt" else wanted * features
    # Rounded first, or 0.07 of 100 would be 8.
    return math.ceil(round(count, 9))


def tried_of_terms(count: FeaturesTried | None, inputs: int, terms: int) -> int:
    """A node tries the same share of the terms as of the inputs, and at most all."""
    assert isinstance(count, int)
    return max(round(min(count, inputs) * terms / inputs), 1)


def _unsuitable(cause: str, setting: str, default: str) -> InputError:
    advice = advise("Leave that setting out.", **{f"params.{setting}": default})
    return InputError("invalid_params", cause, advice=advice)
