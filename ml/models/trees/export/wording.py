"""One tree in words, with every digit that decides an answer. Rules and DOT share them."""

import json
import math
import re
from collections.abc import Iterator

from ml.base.messages import InputError, advise
from ml.features.labels import Label
from ml.models.model import Model
from ml.models.trees.export.branches import Condition, Levels, Subject
from ml.models.trees.model import TreeModel

MOST_CHARACTERS = 64_000_000
_COULD_BE_SYNTAX = re.compile(r", | (AND|THEN|is|[=≤>∈∉+]) .|[{}·]")


def word(value: Label) -> str:
    """A name, level or label as it is, or as a JSON string if it could be misread."""
    if not isinstance(value, str):
        return json.dumps(value)
    plain = value.isprintable() and not _COULD_BE_SYNTAX.search(f" {value} ") and value[:1] not in '"#'
    return value if plain else json.dumps(value, ensure_ascii=not value.isprintable())


def digits(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


class Wording:
    def __init__(self, model: Model, index: int | None) -> None:
        trees: TreeModel = model.predictor
        count = len(trees.trees)
        if index is None and count > 1:
            advice = advise(f"Choose one with an index below {count}, or use onnx.", index=None, format="onnx")
            raise InputError("not_exportable", "No one tree gives a forest's answers.", advice=advice)
        self.tree, self.schema = trees.tree_at(index or 0), model.terms.schema
        self._model, self._trees, self._index = model, trees, index
        self._raw = self._outputs = trees.outputs(self.tree)
        self._calibrated = bool(model.calibrator) and count == 1
        if model.calibrator and self._calibrated:
            self._outputs = model.calibrator.apply(self._raw)
        self._predictions = model.labels(model.decide(self._outputs)) if model.classes else self._raw[:, 0].tolist()

    def subject(self, subject: Subject) -> str:
        if isinstance(subject, int):
            return word(self.schema.names[subject])
        return " + ".join(f"{digits(factor)}·{word(self.schema.names[feature])}" for feature, factor in subject)

    def condition(self, condition: Condition) -> str:
        """What known values must be."""
        subject, known = self.subject(condition.subject), condition.known
        if not known:
            return f"{subject} is missing"
        if isinstance(known, Levels):
            assert isinstance(condition.subject, int)
            known, feature = known.shortest(), self.schema.features[condition.subject]
            listed = ", ".join(map(word, feature.listed([feature.levels[code] for code in sorted(known.codes)])))
            if len(known.codes) == 1 and not known.others:
                return f"{subject} = {listed}"
            return f"{subject} {'∉' if known.others else '∈'} {{{listed}}}"
        bounds = [(sign, bound) for sign, bound in ((">", known.low), ("≤", known.high)) if math.isfinite(bound)]
        parts = [f"{subject} {sign} {self._value(condition.subject, bound)}" for sign, bound in bounds]
        return " AND ".join(parts) or f"{subject} is known"

    def outcome(self, node: int) -> list[str]:
        """The prediction, and then what lies behind it."""
        lines = [f"{word(self._model.target)} = {word(self._predictions[node])}"]
        if self._model.classes:
            lines.append(f"probabilities {', '.join(map(digits, self._outputs[node]))}")
        if self._calibrated:
            lines.append(f"before calibration {', '.join(map(digits, self._raw[node]))}")
        return [*lines, f"training weight {self.tree.nodes['weight'][node]:.6g}"]

    def notes(self) -> Iterator[str]:
        """What else it takes to reach the service's answers."""
        model = self._model
        if (count := len(self._trees.trees)) > 1:
            yield f"Tree {self._index} of a forest of {count}, which averages its trees before any calibration."
        if model.classes:
            yield f"Probabilities are of {', '.join(map(word, model.classes))}."
        if model.threshold is not None:
            yield f"{word(model.classes[1])} is predicted from a probability of {digits(model.threshold)} up."
        elif model.classes:
            yield f"A tie goes to the first of {', '.join(map(word, model.labels(model.tie_order)))}."
        yield "A row with missing values can reach several leaves. Its answer is their average, by its shares."
        yield "A category that training did not have is missing."
        for index, derivation in model.terms.derivations.items():
            yield word(derivation.describe(model.inputs.features[index]))
        for feature in model.inputs.features:
            if feature.missing_markers:
                yield f"{word(feature.name)} is missing if it is {', '.join(map(word, feature.missing_markers))}."
        for index in self.tree.combined_features.tolist():
            unit = " (days since 1970)" if self.schema.features[index].type == "datetime" else ""
            yield f"In a sum, a missing {self.subject(index)}{unit} counts as {digits(self._trees.means[index])}."
        if model.calibrator:
            yield f"The average is taken before calibration, which is {json.dumps(model.calibrator.to_json())}."

    def _value(self, subject: Subject, value: float) -> str:
        shown = self.schema.features[subject].show(value) if isinstance(subject, int) else value
        return shown if isinstance(shown, str) else digits(shown)
