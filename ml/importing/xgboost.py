"""XGBoost's JSON, as `save_model("model.json")` writes it."""

import json
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from ml.base.arrays import Floats
from ml.base.messages import Notice, notice, quote, quote_some
from ml.export.file.shapes import Count, Many, Text
from ml.features.schema import Feature
from ml.importing.faults import damaged, not_reproducible, parsed, require, require_few_features, require_one_length
from ml.importing.foreign import Foreign, category, numbered_names
from ml.importing.linked import LinkedTree, below_single, boosted_part, gains_by_feature, require_few_codes
from ml.models.problem import MAX_CLASSES

_ERRORS = ("squared", "absolute", "pseudohuber", "squaredlog", "quantile")
_OF_VALUES = ("reg:linear", *(f"reg:{error}error" for error in _ERRORS))
_OF_TWO_CLASSES, _OF_MANY_CLASSES = ("binary:logistic",), ("multi:softprob", "multi:softmax")
# Earlier ones cut the names of categories short where those are not ASCII.
_FIRST_WITH_WHOLE_NAMES = [3, 4]
# Without names, the file has only the codes that splits list. Training may have had these few more.
_FURTHER_CODES = 32

_Link = Annotated[int, Field(ge=-1, lt=2**31)]
# XGBoost writes its settings as text.
_Setting = Annotated[int, Field(ge=0, lt=2**31, strict=False)]


class _Part(BaseModel, strict=True, defer_build=True):
    pass


class _TreeSettings(_Part):
    size_leaf_vector: _Setting = 1


class _Tree(_Part):
    tree_param: _TreeSettings
    left_children: Many[_Link]
    right_children: Many[_Link]
    # A node that was pruned away has 2^31 - 1 or more.
    split_indices: Many[Annotated[int, Field(ge=0, lt=2**32)]]
    split_conditions: Many[float]
    default_left: Many[Annotated[bool, Field(strict=False)]]
    sum_hessian: Many[float]
    loss_changes: Many[float]
    categories: Many[Count] = Field([])
    categories_nodes: Many[Count] = Field([])
    categories_segments: Many[Count] = Field([])
    categories_sizes: Many[Count] = Field([])


class _Names(_Part):
    """With `offsets`, the values are the bytes of texts."""

    values: Many[Annotated[int, Field(ge=-(2**63), lt=2**64)]]
    offsets: Many[Count] | None = None


class _Categories(_Part):
    enc: Many[_Names] = Field([])


class _ForestSettings(_Part):
    num_parallel_tree: _Setting = 1


class _Forest(_Part):
    gbtree_model_param: _ForestSettings
    trees: Many[_Tree]
    tree_info: Many[Count]
    cats: _Categories | None = None


class _Settings(_Part):
    base_score: str
    num_class: Annotated[_Setting, Field(le=MAX_CLASSES)]
    num_feature: Annotated[_Setting, Field(ge=1)]
    num_target: _Setting = 1


class _Named(_Part, extra="allow"):
    name: Text


class _Dart(_Part):
    weight_drop: Many[float] | None = None


class _Attributes(_Part):
    best_iteration: _Setting | None = None
    scikit_learn: str | None = None


class _Learner(_Part):
    attributes: _Attributes
    feature_names: Many[Text] = Field([])
    feature_types: Many[Text] = Field([])
    gradient_booster: _Named
    learner_model_param: _Settings
    objective: _Named


class _File(_Part):
    learner: _Learner
    version: Many[Count]


def read_xgboost(body: bytes, most_features: int) -> Foreign:
    file = parsed(_File, _document(body))
    learner, settings = file.learner, file.learner.learner_model_param
    require_few_features(settings.num_feature, most_features)
    classes, base = _classes_and_base(learner.objective.name, settings)
    forest, factors = _forest(learner.gradient_booster)
    if settings.num_target > 1 or any(tree.tree_param.size_leaf_vector > 1 for tree in forest.trees):
        raise not_reproducible("several targets, or leaves with several values", "Train one model for each target.")
    kept, notices = _trees_in_use(learner.attributes, forest, len(base))
    trees = [_linked(tree, factor) for tree, factor in zip(forest.trees[:kept], factors, strict=False)]
    features, codes = _features(file, forest, trees)
    notices += _names_lacking(forest, [features[position].name for position in codes])
    fitted = boosted_part(trees, forest.tree_info[:kept], base, features, codes)
    gains = gains_by_feature(trees, [np.array(tree.loss_changes) for tree in forest.trees[:kept]], len(features))
    return Foreign("XGBoost", "boosted", "boosted", features, range(classes), fitted, gains, notices=notices)


def _document(body: bytes) -> Any:
    # It may hold NaN and Infinity, which only Python's own parser takes.
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise damaged("its JSON is cut short or damaged") from None


def _classes_and_base(objective: str, settings: _Settings) -> tuple[int, Floats]:
    if objective not in (*_OF_VALUES, *_OF_TWO_CLASSES, *_OF_MANY_CLASSES):
        remedy = "Train it with reg:squarederror, binary:logistic or multi:softprob."
        raise not_reproducible(f"the objective {quote(objective)}", remedy)
    try:
        base = _singles([float(part) for part in settings.base_score.strip("[]").split(",")])
    except ValueError:
        raise damaged("its base_score is no number") from None
    has_many_classes = objective in _OF_MANY_CLASSES
    scores = settings.num_class if has_many_classes else 1
    require(scores >= 2 or not has_many_classes, "it has fewer than two classes")
    require(len(base) in (1, scores) or settings.num_target > 1, "its base_score does not suit its classes")
    if objective in _OF_TWO_CLASSES:
        require(0 < base[0] < 1, "its base_score is no probability")
        return 2, np.log(base[:1] / (1 - base[:1]))
    return (scores, np.resize(base, scores)) if has_many_classes else (0, base[:1])


def _singles(numbers: list[float]) -> Floats:
    """The file has only as many digits as tell one single-precision number from the next."""
    with np.errstate(over="ignore"):
        return np.array(numbers, np.float64).astype(np.float32).astype(np.float64)


def _forest(booster: _Named) -> tuple[_Forest, Floats]:
    """With the factor on each tree, which only DART has."""
    if booster.name not in ("gbtree", "dart"):
        raise not_reproducible(f"the booster {quote(booster.name)}", "Train it with gbtree.")
    fields = booster.model_extra or {}
    holder = fields.get("gbtree", fields)
    forest = parsed(_Forest, holder.get("model") if isinstance(holder, dict) else None, "gradient_booster", "model")
    factors = parsed(_Dart, fields, "gradient_booster").weight_drop or [1.0] * len(forest.trees)
    require(len(factors) == len(forest.trees), "it has not a weight for each tree")
    return forest, _singles(factors)


def _trees_in_use(attributes: _Attributes, forest: _Forest, scores: int) -> tuple[int, list[Notice]]:
    """After early stopping, XGBoost's estimators use the trees up to the best round, and its Booster uses all."""
    count = len(forest.trees)
    if attributes.best_iteration is None:
        return count, []
    up_to_best = (attributes.best_iteration + 1) * scores * forest.gbtree_model_param.num_parallel_tree
    if attributes.scikit_learn or up_to_best >= count:
        return min(up_to_best, count), []
    message = (
        f"All {count:,} trees are used, as Booster.predict does, although the first {up_to_best:,} were best. "
        "To use only those, train it for that many rounds."
    )
    return count, [notice("trees_after_best", message)]


def _linked(tree: _Tree, factor: float) -> LinkedTree:
    nodes, starts, sizes = tree.categories_nodes, tree.categories_segments, tree.categories_sizes
    require_one_length(len(nodes), len(starts), len(sizes))
    require(sum(sizes) == len(tree.categories), "a tree's categories do not add up")
    conditions, codes = _singles(tree.split_conditions), np.array(tree.categories, np.int64)
    with np.errstate(all="ignore"):
        values = factor * conditions
    return LinkedTree(
        np.array(tree.left_children, np.int64),
        np.array(tree.right_children, np.int64),
        np.array(tree.split_indices, np.int64),
        below_single(conditions),
        np.array(tree.default_left, np.bool_),
        _singles(tree.sum_hessian),
        values,
        {node: codes[start : start + size] for node, start, size in zip(nodes, starts, sizes, strict=True)},
        listed_go_left=False,
    )


def _features(file: _File, forest: _Forest, trees: list[LinkedTree]) -> tuple[list[Feature], dict[int, Any]]:
    count = file.learner.learner_model_param.num_feature
    names, types = file.learner.feature_names or numbered_names(count), file.learner.feature_types or ["float"] * count
    named_levels = (forest.cats and forest.cats.enc) or [_Names(values=[])] * count
    require(len(names) == len(types) == len(named_levels) == count, "its lists of features differ in length")
    features, codes = [Feature(name, "numeric", had_missing=True) for name in names], {}
    highest_codes = _highest_codes(trees)
    require_few_codes(highest_codes.values())
    for position, name in enumerate(names):
        if types[position] == "c":
            values = _level_names(name, named_levels[position], file.version)
            bare_codes = range(highest_codes.get(position, 0) + _FURTHER_CODES)
            features[position], codes[position] = category(name, values or bare_codes)
    return features, codes


def _names_lacking(forest: _Forest, categories: list[str]) -> list[Notice]:
    if not categories or (forest.cats and any(names.values for names in forest.cats.enc)):
        return []
    message = (
        f"The file has no names for the categories of {quote_some(categories)}, so send their codes: 0, 1 and so on. "
        "XGBoost saves the names from 3.1 on, if it is trained on a data frame and not sliced."
    )
    return [notice("categories_as_codes", message)]


def _level_names(feature: str, names: _Names, version: list[int]) -> list[Any]:
    if not names.offsets:
        return names.values
    require(all(-128 <= byte < 256 for byte in names.values), "the name of a category is not text")
    text = bytes(byte % 256 for byte in names.values)
    if not text.isascii() and version < _FIRST_WITH_WHOLE_NAMES:
        what = f"categories of {quote(feature)} that are not ASCII, whose names this XGBoost saves cut short"
        raise not_reproducible(what, "Train it with XGBoost 3.4 or later, or on whole numbers as the categories.")
    require(names.offsets == sorted(names.offsets), "the names of its categories are out of order")
    try:
        return [text[start:end].decode() for start, end in pairwise(names.offsets)]
    except UnicodeDecodeError:
        raise damaged("the name of a category is not text") from None


def _highest_codes(trees: list[LinkedTree]) -> dict[int, int]:
    highest: dict[int, int] = {}
    for tree in trees:
        for node, codes in tree.listed.items():
            require(node < len(tree.feature), "a tree lists categories for a node that it lacks")
            feature = tree.feature.item(node)
            highest[feature] = max(highest.get(feature, 0), int(codes.max(initial=0)))
    return highest
