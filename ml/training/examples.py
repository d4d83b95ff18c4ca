"""The rows that a model learns from or is tested on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_CELLS, FEWER_OUTPUTS, NUMBER, require_memory
from ml.base.messages import Notice, counted
from ml.base.threads import run_each, spans, thread_count
from ml.evaluation.metrics import Metrics, measure
from ml.evaluation.ties import Ties
from ml.features.gaps import Gaps
from ml.features.labels import Label
from ml.features.schema import UNSEEN, Schema
from ml.features.words.texts import with_texts
from ml.models.model import Model
from ml.models.problem import Task
from ml.models.profiles import sample_of
from ml.table.cells.columns import Table, take_rows

_CELLS_AT_ONCE, _FEWEST_ROWS = 200_000, 500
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
    ties: Ties = field(default_factory=Ties)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> Ints:
        return self.target.astype(np.int64)

    def take(self, rows: Ints) -> "Examples":
        return replace(
            self,
            features=copy_rows(self.features, rows),
            target=self.target[rows],
            weights=self.weights[rows],
            ties=self.ties.take(rows),
        )

    def constant(self) -> Floats:
        """All that there is to learn without a feature: the shares of the classes, or the mean."""
        if self.classes:
            return np.asarray(np.bincount(self.labels, self.weights, len(self.classes)) / self.weights.sum())
        return np.array([np.average(self.target, weights=self.weights)])

    def gap_notices(self, schema: Schema) -> list[Notice]:
        gaps = Gaps(schema)
        self._encoder(schema, gaps)(slice(None))
        return gaps.notices()

    def only(self, names: list[str]) -> "Examples":
        return replace(self, features={name: self.features[name] for name in names})

    def without_texts(self) -> "Examples":
        return self.only([name for name, column in self.features.items() if column.type != "text"])

    def with_classes(self, kept: Ints) -> "Examples":
        """Renumbered for only these classes; the others become UNSEEN."""
        if len(self.classes) in (0, len(kept)):
            return self
        # The extra place is for rows that are UNSEEN already, which index it from the end.
        numbers = np.full(len(self.classes) + 1, UNSEEN)
        numbers[kept] = np.arange(len(kept))
        return replace(self, target=numbers[self.labels], classes=[self.classes[label] for label in kept])

    def matrix(self, schema: Schema) -> Floats:
        """The rows as a model with this schema takes them."""
        return self._encoder(schema)(slice(None))

    def sample(self, schema: Schema) -> Floats:
        return self._encoder(schema)(sample_of(len(self.target), len(schema.names)))

    def outputs(self, model: Model) -> Floats:
        self.require_room_for_outputs(len(self.target))
        # A wide table goes in fewer rows at a time, so that turning its columns into rows stays in the cache.
        step = min(max(_CELLS_AT_ONCE // len(model.inputs.names), _FEWEST_ROWS), _ROWS_AT_ONCE)
        encode, pieces = self._encoder(model.inputs), spans(len(self.target), step)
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
            return with_texts(matrix, {place: self.features[schema.names[place]].texts(rows) for place in schema.texts})

        return encode


def copy_rows(table: Table, rows: Ints) -> Table:
    size = len(rows) * (len(table) + 3) * NUMBER
    require_memory(size, f"Setting {counted(len(rows), 'row')} apart", FEWER_CELLS)
    return take_rows(table, rows)
