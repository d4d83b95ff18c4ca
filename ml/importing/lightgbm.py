"""LightGBM's text, as `save_model("model.txt")` writes it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from ml.base.arrays import Floats, Ints
from ml.base.messages import quote
from ml.features.schema import Feature
from ml.importing.faults import damaged, not_reproducible, require, require_few_features, require_one_length
from ml.importing.foreign import Foreign, category
from ml.importing.linked import LinkedTree, boosted_part, gains_by_feature, require_few_codes, scores_in_turn
from ml.models.problem import MAX_CLASSES

_OF_VALUES = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
# The bits of a `decision_type`, and what its two further bits say counts as missing.
_BY_LEVEL, _DEFAULT_LEFT, _MISSING_SHIFT = 1, 2, 2
_NOTHING, _ZERO, _NAN = range(3)
# LightGBM reads any value up to this size as 0.
_AS_ZERO = float(np.float32(1e-35))

_Fields = dict[str, str]


def read_lightgbm(body: bytes, most_features: int) -> Foreign:
    header, blocks, ending = _sections(body)
    names = header.get("feature_names", "").split(" ")
    require_few_features(len(names), most_features)
    require(len(names) == _number(header, "max_feature_idx") + 1, "it has not a name for each feature")
    classes, scores, factor = _objective(header)
    require(blocks and len(blocks) % scores == 0, "it has not a tree for each class in each round")
    if "average_output" in header:
        factor /= len(blocks) // scores
    trees = [_linked(block, factor) for block in blocks]
    features, codes = _features(names, header, ending, blocks)
    fitted = boosted_part(trees, scores_in_turn(len(trees), scores), np.zeros(scores), features, codes)
    gains_by_node = [np.pad(_floats(block, "split_gain"), (0, _number(block, "num_leaves"))) for block in blocks]
    gains = gains_by_feature(trees, gains_by_node, len(names))
    return Foreign("LightGBM", "boosted", "boosted", features, range(classes), fitted, gains)


def _sections(body: bytes) -> tuple[_Fields, list[_Fields], str]:
    """The header, the trees, and the text after them."""
    try:
        text = body.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise damaged("it is not UTF-8") from None
    trees, end, ending = text.partition("\nend of trees")
    # The categories' names come last, so a file that is cut there would look like one without them.
    require(end and "\nend of parameters" in ending, "it is cut short")
    header, *blocks = map(_fields, re.split(r"\n(?=Tree=)", trees))
    if "tree_sizes" in header:
        require(len(header["tree_sizes"].split()) == len(blocks), "some of its trees are missing")
    return header, blocks, ending


def _fields(text: str) -> _Fields:
    return {name: value for name, _, value in (line.partition("=") for line in text.split("\n"))}


def _floats(fields: _Fields, name: str) -> Floats:
    try:
        return np.array(fields.get(name, "").split(), np.float64)
    except ValueError:
        raise damaged(f"its {name} holds something other than numbers") from None


def _wholes(fields: _Fields, name: str) -> Ints:
    numbers = _floats(fields, name)
    require(np.all((np.abs(numbers) < 2**32) & (numbers == np.trunc(numbers))), f"its {name} must be whole numbers")
    return numbers.astype(np.int64)


def _number(fields: _Fields, name: str) -> int:
    numbers = _wholes(fields, name)
    require(len(numbers) == 1, f"it lacks {name}")
    return int(numbers[0])


def _objective(header: _Fields) -> tuple[int, int, float]:
    """The number of classes and of scores, and the factor on the scores."""
    objective, scores = header.get("objective", "custom"), _number(header, "num_tree_per_iteration")
    name, *words = objective.split(" ")
    if name == "multiclass":
        require(2 <= scores <= MAX_CLASSES, f"it must have 2 to {MAX_CLASSES:,} classes")
        return scores, scores, 1.0
    if name != "binary" and objective not in _OF_VALUES:
        raise not_reproducible(f"the objective {quote(objective)}", "Train it with regression, binary or multiclass.")
    require(scores == 1, "it has several trees in a round, but one score")
    if name != "binary":
        return 0, 1, 1.0
    settings = _fields("\n".join(words).replace(":", "="))
    slope = _floats(settings, "sigmoid")
    require(len(slope) == 1 and 0 < slope[0] < 1e100, "it lacks the slope of its sigmoid")
    return 2, 1, float(slope[0])


def _linked(block: _Fields, factor: float) -> LinkedTree:
    """The leaves follow the splits. LightGBM numbers them apart, from -1 down."""
    if block.get("is_linear", "0") != "0":
        raise not_reproducible("linear models in its leaves", "Train it without linear_tree.")
    values, leaves = _floats(block, "leaf_value"), _number(block, "num_leaves")
    kinds, thresholds, splits = _wholes(block, "decision_type"), _floats(block, "threshold"), leaves - 1
    require_one_length(splits, len(kinds), len(thresholds), len(values) - 1)
    by_level, missing = kinds & _BY_LEVEL != 0, kinds >> _MISSING_SHIFT
    if np.any(~by_level & (missing == _ZERO)):
        raise not_reproducible("0 as a missing value", "Put NaN in its place, and train it without zero_as_missing.")
    # Where it saw no gap, it reads one as 0.
    missing_left = ~by_level & np.where(missing == _NAN, kinds & _DEFAULT_LEFT != 0, thresholds >= 0)
    near_zero = np.where(thresholds < 0, np.nextafter(-_AS_ZERO, -1), _AS_ZERO)
    thresholds_of_numbers = np.where(np.abs(thresholds) <= _AS_ZERO, near_zero, thresholds)

    def links(name: str) -> Ints:
        children = _wholes(block, name)
        return np.append(np.where(children < 0, splits + ~children, children), np.full(leaves, -1))

    with np.errstate(all="ignore"):
        values = factor * values
    return LinkedTree(
        links("left_child"),
        links("right_child"),
        np.pad(_wholes(block, "split_feature"), (0, leaves)),
        np.pad(thresholds_of_numbers, (0, leaves)),
        np.pad(missing_left, (0, leaves)),
        np.pad(_floats(block, "leaf_count"), (splits, 0)) if splits else np.ones(1),
        np.pad(values, (splits, 0)),
        _listed_levels(block, np.flatnonzero(by_level), thresholds[by_level]),
    )


def _listed_levels(block: _Fields, nodes: Ints, places: Floats) -> dict[int, Ints]:
    """A split's threshold is then the place of its set of bits."""
    bounds, words = _wholes(block, "cat_boundaries"), _wholes(block, "cat_threshold").astype("<u4")
    are_sets = np.array_equal(np.sort(places), np.arange(max(len(bounds) - 1, 0))) and np.all(np.diff(bounds) > 0)
    require(are_sets and np.all(bounds >= 0), "a split's categories are not there")
    sets = (words[bounds[int(place)] : bounds[int(place) + 1]] for place in places)
    bits = (np.unpackbits(own.view(np.uint8), bitorder="little") for own in sets)
    return dict(zip(nodes.tolist(), map(np.flatnonzero, bits), strict=True))


def _features(
    names: list[str], header: _Fields, ending: str, blocks: list[_Fields]
) -> tuple[list[Feature], dict[int, Sequence[int | None]]]:
    ranges = header.get("feature_infos", "").split(" ")
    require(len(ranges) == len(names), "it has not a range for each feature")
    without_gaps = _features_without_gaps(blocks)
    features = [Feature(name, "numeric", had_missing=at not in without_gaps) for at, name in enumerate(names)]
    positions = _category_positions(ranges, ending)
    named_levels, codes = _pandas_categories(ending), dict[int, Sequence[int | None]]()
    if named_levels and len(named_levels) != len(positions):
        what = "pandas categories that it reads as numbers, or beside other categorical columns"
        raise not_reproducible(what, "Make every categorical feature an unordered pandas category, and train again.")
    seen = [] if named_levels else [_seen_codes(ranges[position]) for position in positions]
    require_few_codes(own[-1] for own in seen)
    for place, position in enumerate(positions):
        found = category(names[position], named_levels[place]) if named_levels else _coded(names[position], seen[place])
        features[position], codes[position] = found
    return features, codes


def _category_positions(ranges: list[str], ending: str) -> list[int]:
    """A number's range is written [least:greatest], and a category's as its codes."""
    # One that no split could use has "none" as its range, so only the settings show that it is a category.
    declared = re.search(r"^\[categorical_feature: ([\d,]{1,1000000})\]$", ending, re.MULTILINE | re.ASCII)
    listed = set(declared[1].split(",")) if declared else set()
    return [at for at, known in enumerate(ranges) if str(at) in listed or not known.startswith(("[", "n"))]


def _features_without_gaps(blocks: list[_Fields]) -> set[int]:
    found: set[int] = set()
    for block in blocks:
        features, kinds = _wholes(block, "split_feature"), _wholes(block, "decision_type")
        require_one_length(len(features), len(kinds))
        found.update(features[kinds >> _MISSING_SHIFT == _NOTHING].tolist())
    return found


def _seen_codes(known: str) -> list[int]:
    """A category's range lists the codes that training saw, and -1 for the gaps."""
    numbers = _wholes({"feature_infos": "0" if known == "none" else known.replace(":", " ")}, "feature_infos")
    require(np.any(numbers >= 0), "a category has no code")
    return sorted(set(numbers[numbers >= 0].tolist()))


def _coded(name: str, seen: list[int]) -> tuple[Feature, list[int | None]]:
    feature, own_codes = category(name, seen)
    codes: list[int | None] = [None] * (seen[-1] + 1)
    for number, code in zip(seen, own_codes, strict=True):
        codes[number] = code
    return feature, codes


def _pandas_categories(ending: str) -> list[list[Any]]:
    _, _, written = ending.partition("\npandas_categorical:")
    try:
        lists = orjson.loads(written or "null") or []
    except orjson.JSONDecodeError:
        raise damaged("the names of its categories are cut short or damaged") from None
    are_lists = isinstance(lists, list) and all(isinstance(one, list) for one in lists)
    are_names = are_lists and all(isinstance(name, str | int | float) for one in lists for name in one)
    require(are_names, "the names of its categories are damaged")
    return list(lists)
