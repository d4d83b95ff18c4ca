"""What the readers of other libraries' models have in common: the names, and the model file that they become."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from ml.base.arrays import Floats
from ml.base.messages import InputError, Notice, advise, counted, notice, quote, quote_some
from ml.features.labels import Label, labels_of
from ml.features.schema import Feature
from ml.models.model import FORMAT_VERSION, Model
from ml.models.params import QueryOptions
from ml.models.problem import MAX_CLASSES
from ml.table.cells.levels import ALWAYS_MISSING, as_level, tidy, tidy_level
from ml.table.cells.numbers import meaning

_USUAL_TARGET = "target"


class Naming(QueryOptions):
    target: str | None = Field(None, min_length=1)
    """For another library's model: the column that it predicts; `target` by default."""
    classes: list[str] | None = Field(None, max_length=MAX_CLASSES)
    """For another library's model: the label of each class, in the model's order. By default 0, 1 and so on."""
    features: list[str] | None = None
    """For another library's model: the name of each feature, in the model's order, in place of the file's."""


class Foreign(NamedTuple):
    """`fitted` is as the kind stores it. `labels` has an item for each class, and `gains` one for each feature."""

    library: str
    kind: str
    algorithm: str
    features: list[Feature]
    labels: Sequence[object]
    fitted: dict[str, Any]
    gains: Floats | None = None
    params: dict[str, Any] | None = None
    notices: Sequence[Notice] = ()
    # Refuses the finished model, if the file shows that its answers should be others.
    verify: Callable[[Model], None] = lambda model: None


def numbered_names(count: int) -> list[str]:
    return [f"f{position}" for position in range(count)]


def model_file(foreign: Foreign, naming: Naming) -> tuple[dict[str, Any], list[Notice]]:
    """As an export would have written it, and what had to be assumed for that."""
    names = _given("features", naming.features, len(foreign.features)) or [one.name for one in foreign.features]
    names, target = list(map(tidy, names)), tidy(naming.target or _USUAL_TARGET)
    if target in names:
        advice = advise("Give it another name.", target=None)
        raise InputError("invalid_request", f"The target {quote(target)} has the name of a feature.", advice=advice)
    classes = _labels(_given("classes", naming.classes, len(foreign.labels)) or foreign.labels)
    features = [
        {"name": name, "type": one.type, "levels": one.levels, "had_missing": one.had_missing, "missing_markers": []}
        for name, one in zip(names, foreign.features, strict=True)
    ]
    origin = {"algorithm": foreign.algorithm, "params": foreign.params or {}, "imported_from": foreign.library}
    document = {
        "format_version": FORMAT_VERSION,
        "target": target,
        "classes": classes,
        "tie_order": list(range(len(classes))),
        "features": features,
        "kind": foreign.kind,
        "fitted": foreign.fitted,
        "origin": origin | {"importances": _shares(names, foreign.gains)},
    }
    return document, [*foreign.notices, *_assumptions(naming, classes)]


def _given(option: str, names: list[str] | None, count: int) -> list[str] | None:
    if names is not None and not len(names) == len(set(map(tidy, names))) == count:
        cause = f"{option} has {counted(len(names), 'name')}, and the model needs {count:,} different ones."
        raise InputError("invalid_request", cause, advice=advise("Give the option once for each.", **{option: None}))
    return names


def _labels(given: Sequence[object]) -> list[Label]:
    """Typed as those of a target column are."""
    levels = [tidy_level(as_level(label)) for label in given]
    numbers = list(map(meaning, levels))
    are_numbers = all(as_level(number) == level for number, level in zip(numbers, levels, strict=True))
    return labels_of(numbers if are_numbers and None not in numbers else levels)


def _shares(names: list[str], gains: Floats | None) -> dict[str, float] | None:
    if gains is None or not 0 < (total := np.maximum(gains, 0).sum()) < np.inf:
        return None
    return {names[index]: max(float(gains[index] / total), 0.0) for index in np.argsort(-gains, kind="stable")}


def _assumptions(naming: Naming, classes: list[Label]) -> list[Notice]:
    if naming.target:
        return []
    assumed, options = f"its target is called {quote(_USUAL_TARGET)}", ["target"]
    if classes and not naming.classes:
        assumed += f" and its classes {quote_some(classes)}"
        options.append("classes")
    cause = f"The file does not name what it predicts, so {assumed}."
    words = "To compare it with other versions, import it under the names in your data."
    return [notice("names_assumed", cause, advice=advise(words, **dict.fromkeys(options)))]


def category(name: str, values: Sequence[object]) -> tuple[Feature, list[int | None]]:
    """The feature with these values as levels, and each value's code. One that counts as missing here has none."""
    spelt = [as_level(value) for value in values]
    levels = sorted(set(spelt).difference(ALWAYS_MISSING))
    if len(set(spelt)) < len(spelt) or not levels:
        detail = f"The categories of {quote(name)} are empty, or differ only in spaces. Tidy them and train again."
        raise InputError("not_importable", detail)
    code_of = {level: code for code, level in enumerate(levels)}
    return Feature(name, "categorical", tuple(levels), had_missing=True), [code_of.get(level) for level in spelt]
