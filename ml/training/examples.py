"""The rows that a model learns from, and the features among their columns that can teach it anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_CELLS, FEWER_OUTPUTS, NUMBER, require_memory
from ml.base.messages import ROWS_NAMED, Fault, InputError, Notice, counted, notice, quote, quote_some, row_error
from ml.base.threads import run_each, spans, thread_count
from ml.evaluation.metrics import Metrics, measure
from ml.evaluation.resampling import deal
from ml.features.classes import encode_classes
from ml.features.gaps import Gaps
from ml.features.labels import Label, encode_labels
from ml.features.schema import UNSEEN, Feature, Schema
from ml.models.model import Model
from ml.models.profiles import sample_of
from ml.table.cells.columns import Column, Table, take_rows
from ml.training.options import TrainingOptions
from ml.training.plan import LARGEST_WEIGHT, single_valued_target

_SIGNATURE_ROWS = 64
_ROWS_AT_ONCE = 4096
# The numbers for each row that sorting or measuring them holds at once.
_WORKING_NUMBERS = 10


@dataclass(frozen=True)
class Examples:
    """`target` holds positions in `classes`, or values if there are none."""

    features: Table
    target: Floats
    weights: Floats
    classes: list[Label]
    times: Floats | None = None
    # Rows of one group are never parted by a fold.
    groups: Ints | None = None

    def take(self, rows: Ints) -> "Examples":
        features, groups = _copy_rows(self.features, rows), None if self.groups is None else self.groups[rows]
        return Examples(features, self.target[rows], self.weights[rows], self.classes, None, groups)

    def units(self) -> tuple[Floats, Ints]:
        """The target of each thing that can be held out, and which of those each row is."""
        if self.groups is None:
            return self.target, np.arange(len(self.target))
        _, firsts, unit_of = np.unique(self.groups, return_index=True, return_inverse=True)
        return self.target[firsts], unit_of

    def folds(self, count: int, seed: int) -> list[Ints]:
        target, unit_of = self.units()
        fold_of = deal(target, count, seed)[unit_of]
        return [np.flatnonzero(fold_of == fold) for fold in range(min(count, len(target)))]

    def gap_notices(self, schema: Schema) -> list[Notice]:
        gaps = Gaps(schema)
        self._encoder(schema, gaps)(slice(None))
        return gaps.notices()

    def only(self, names: list[str]) -> "Examples":
        return replace(self, features={name: self.features[name] for name in names})

    def with_classes(self, kept: Ints) -> "Examples":
        """Renumbered for only these classes; the others become UNSEEN."""
        if len(self.classes) in (0, len(kept)):
            return self
        numbers = np.full(len(self.classes) + 1, UNSEEN)
        numbers[kept] = np.arange(len(kept))
        return replace(
            self, target=numbers[self.target.astype(np.int64)], classes=[self.classes[label] for label in kept]
        )

    def matrix(self, schema: Schema) -> Floats:
        """The rows as a model with this schema takes them."""
        return self._encoder(schema)(slice(None))

    def sample(self, schema: Schema) -> Floats:
        return self._encoder(schema)(sample_of(len(self.target), len(schema.names)))

    def outputs(self, model: Model) -> Floats:
        self.require_room_for_outputs(len(self.target))
        encode, pieces = self._encoder(model.inputs), spans(len(self.target), _ROWS_AT_ONCE)
        outputs = np.empty((len(self.target), len(model.classes) or 1))

        def fill(rows: slice) -> None:
            outputs[rows] = model.outputs(encode(rows))

        run_each(fill, pieces, len(pieces) > 1)
        return outputs

    def require_room_for_outputs(self, rows: int, copies: int = 1) -> None:
        """For so many copies of a model's outputs on so many rows, and for measuring them."""
        by_row = copies * (len(self.classes) or 1) + _WORKING_NUMBERS
        in_progress = min(rows, thread_count() * _ROWS_AT_ONCE) * (len(self.classes) + 2 * len(self.features))
        require_memory((rows * by_row + in_progress) * NUMBER, f"Scoring {counted(rows, 'row')}", FEWER_OUTPUTS)

    def score(self, model: Model) -> tuple[Metrics, Ints | None]:
        outputs = self.outputs(model)
        decisions = model.decide(outputs) if model.classes else None
        return measure(self.target, self.weights, outputs, decisions), decisions

    def _encoder(self, schema: Schema, gaps: Gaps | None = None) -> Callable[[slice | Ints], Floats]:
        columns = [feature.encode(self.features[feature.name]) for feature in schema.features]

        def encode(rows: slice | Ints) -> Floats:
            matrix = np.array([column[rows] for column in columns]).T.copy()
            (gaps or Gaps(schema)).settle(matrix)
            return matrix

        return encode


def gather(table: Table, request: TrainingOptions, inherited: Sequence[Label], notices: list[Notice]) -> Examples:
    """The rows that have a target and any weight."""
    table, weights = _usable_rows(table, request.target, request.weight, "row", notices)
    target = table[request.target]
    if not len(weights) or target.values.min() == target.values.max():
        raise single_valued_target(target.name)
    features = {name: table[name] for name in request.features or ()}
    times = table[request.evaluation.order_by].values if request.evaluation.order_by else None
    if request.task == "regression":
        return Examples(features, target.values, weights, [], times)
    classes, codes = encode_classes(target, weights, request.positive_class, inherited)
    return Examples(features, codes, weights, classes, times)


def gather_unseen(
    table: Table, target: str, weight: str | None, classes: list[Label], notices: list[Notice], noun: str = "test row"
) -> Examples:
    """Rows to test a model on. A class that it does not know stands as UNSEEN, and is always predicted wrongly."""
    table, weights = _usable_rows(table, target, weight if weight in table else None, noun, notices)
    values = encode_labels(table[target], classes) if classes else table[target].values
    unknown = np.flatnonzero(values == UNSEEN) if classes else np.empty(0, np.int64)
    if len(unknown) == len(values):
        expected = f"one of {quote_some(classes)}" if classes else "a number"
        raise InputError(
            "no_known_labels", f"No {noun} has {expected} as its {quote(target)}. Spell it as training did."
        )
    if len(unknown):
        message = f"{counted(len(unknown), noun)} had a class that training did not, and counted as errors."
        notices.append(notice("unknown_class", message, target, count=len(unknown)))
    return Examples(table, values, weights, classes)


def _usable_rows(
    table: Table, target: str, weight: str | None, noun: str, notices: list[Notice]
) -> tuple[Table, Floats]:
    labelled = ~np.isnan(table[target].values)
    if not labelled.all():
        rows = np.flatnonzero(~labelled)
        message = f"Left out {counted(len(rows), noun)} with no value in the target {quote(target)}."
        notices.append(notice("missing_target", message, target, rows))
    weights = table[weight].values if weight else np.ones(len(labelled))
    if len(wrong := np.flatnonzero(labelled & ~((weights >= 0) & (weights <= LARGEST_WEIGHT)))):
        message = (
            f"The weight is missing or out of range. Give one from 0, which leaves the row out, to {LARGEST_WEIGHT:g}."
        )
        faults = [Fault(row=row, column=str(weight), message=message) for row in wrong[:ROWS_NAMED].tolist()]
        raise row_error("invalid_weight", faults)
    used = labelled & (weights > 0)
    return (table, weights) if used.all() else (_copy_rows(table, np.flatnonzero(used)), weights[used])


def _copy_rows(table: Table, rows: Ints) -> Table:
    size = len(rows) * (len(table) + 3) * NUMBER
    require_memory(size, f"Setting {counted(len(rows), 'row')} apart", FEWER_CELLS)
    return take_rows(table, rows)


def useful_features(table: Table, notices: list[Notice]) -> list[Feature]:
    """The columns that are not empty, constant or copies of earlier ones."""
    features, by_signature = [], dict[tuple[object, ...], list[Column]]()
    for name, column in table.items():
        values = column.values
        sample = values[:: max(len(values) // _SIGNATURE_ROWS, 1)]
        alike = by_signature.setdefault(
            (column.type, column.levels, np.where(sample == sample, sample, 0.0).tobytes()), []
        )
        if _all_alike(sample) and _all_alike(values):
            code, reason = ("empty_column", "is empty") if np.isnan(values[0]) else ("constant_column", "is constant")
        elif twin := next((other for other in alike if np.array_equal(other.values, values, equal_nan=True)), None):
            code, reason = "duplicate_column", f"repeats {quote(twin.name)}"
        else:
            alike.append(column)
            features.append(Feature.of(column))
            continue
        notices.append(notice(code, f"Left out {quote(name)}, which {reason}.", name))
    return features


def _all_alike(values: Floats) -> bool:
    return bool(np.isnan(values).all() if np.isnan(values[0]) else (values == values[0]).all())
