"""Checks of what every model file has: features, classes, calibration and profile."""

import numpy as np

from ml.export.file.faults import distinct, invalid, require
from ml.export.file.shapes import StoredCalibration, StoredFeature, StoredModel, StoredSpread
from ml.features.labels import label_feature
from ml.features.schema import Feature, Schema
from ml.features.terms import Terms
from ml.table.cells.levels import ALWAYS_MISSING, tidy, tidy_level

_SPELLINGS = {
    "numeric": (None, "decimal_point", "decimal_comma"),
    "datetime": (None, "dmy", "mdy", "ymd", "time"),
    "categorical": (None,),
    "text": (None,),
}


def check_model(file: StoredModel, most_features: int) -> None:
    require(len(file.features) <= most_features, "features", f"must number at most {most_features:,}")
    names = [file.target, *(feature.name for feature in file.features)]
    require(distinct(names), "features", "must differ in name from each other and from the target")
    require(all(name and name == tidy(name) for name in names), "features", "and the target need trimmed names in NFC")
    for index, feature in enumerate(file.features):
        _check_feature(feature, f"features.{index}")

    classes, labels = len(file.classes), label_feature("", file.classes).levels
    require(classes != 1 and len(set(map(type, file.classes))) <= 1, "classes", "must be two or more, of one type")
    require(distinct(file.classes) and _are_levels(labels), "classes", "must be different, trimmed and in NFC")
    require(sorted(file.tie_order) == list(range(classes)), "tie_order", "must hold each class's position once")
    require(file.threshold is None or classes == 2, "threshold", "needs two classes")
    if file.calibration:
        _check_calibration(file.calibration, classes)
    if file.profile:
        require(len(file.profile.features) == len(file.features), "profile.features", "needs an item for each feature")
        for index, (spread, feature) in enumerate(zip(file.profile.features, file.features, strict=True)):
            _check_spread(spread, feature.levels, f"profile.features.{index}")
        _check_spread(file.profile.score, list(labels) if file.profile.score.levels else [], "profile.score")


def checked_terms(file: StoredModel) -> Terms:
    inputs = Schema([Feature.from_json(feature.model_dump()) for feature in file.features])
    require(distinct([stored.input for stored in file.terms]), "terms", "must each be of another input")
    try:
        terms = Terms.from_json(inputs, [stored.model_dump() for stored in file.terms])
    except (ValueError, LookupError):
        raise invalid("terms", "must be derivations that this release makes, of the file's features") from None
    require(terms.words.keys() == set(inputs.texts), "terms", "must give the words of each text")
    require(terms.schema.names, "terms", "must leave the model a term")
    require(file.format_version > 1 or not file.terms, "terms", "need format_version 2")
    return terms


def _are_levels(texts: list[str] | tuple[str, ...]) -> bool:
    return all(text == tidy_level(text) and text not in ALWAYS_MISSING for text in texts)


def _check_feature(feature: StoredFeature, place: str) -> None:
    levels = feature.levels
    require(bool(levels) == (feature.type == "categorical"), place, "must have levels if and only if it is categorical")
    require(levels == sorted(set(levels)), f"{place}.levels", "must be different and sorted")
    require(_are_levels(levels), f"{place}.levels", "must be trimmed, in NFC, and neither empty nor '?'")
    require(set(levels).isdisjoint(feature.missing_markers), f"{place}.levels", "must not be missing markers")
    require(feature.spelling in _SPELLINGS[feature.type], f"{place}.spelling", "must suit the type")
    if span := feature.range:
        require(feature.type in ("numeric", "datetime"), f"{place}.range", "is only for numbers and dates")
        is_in_order = span.lower_limit <= span.least < span.greatest <= span.upper_limit
        require(is_in_order, f"{place}.range", "needs least below greatest, and both within the limits")
        require(feature.had_missing or not span.missing_outside, f"{place}.range.missing_outside", "needs had_missing")


def _check_calibration(calibration: StoredCalibration, classes: int) -> None:
    wanted = 1 if classes == 2 else classes
    require(
        classes and len(calibration.curves) == wanted, "calibration", "needs a curve for each class, or one for two"
    )
    for index, curve in enumerate(calibration.curves):
        place, x, y = f"calibration.curves.{index}", np.array(curve.x), np.array(curve.y)
        if calibration.method == "platt":
            require(len(x) == len(y) == 1, place, "needs one slope and one intercept")
            continue
        has_bins = calibration.method == "binning"
        heights = len(x) + 1 if has_bins else len(x)
        require(len(y) == heights > 0, place, "needs a y for each bin or point")
        require(np.all((x >= 0) & (x <= 1 + 1e-9)) and np.all((y >= 0) & (y <= 1)), place, "must lie from 0 to 1")
        require(np.all(np.diff(x) >= 0), f"{place}.x", "must rise")
        if not has_bins:
            with np.errstate(all="ignore"):
                require(np.isfinite(np.diff(y) / np.diff(x)).all(), place, "must have finite slopes")


def _check_spread(spread: StoredSpread, levels: list[str], place: str) -> None:
    require(distinct(spread.levels) and set(spread.levels) <= set(levels), f"{place}.levels", "must be known levels")
    require(not (levels and spread.edges), f"{place}.edges", "are only for numbers")
    require(spread.edges == sorted(set(spread.edges)), f"{place}.edges", "must rise")
    bins = len(spread.edges) + len(spread.levels) + 2
    require(len(spread.counts) == bins <= 1000, f"{place}.counts", "needs a count for each bin, of at most 1,000")
