"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel

from ml.base.arrays import Floats, Ints
from ml.base.messages import Notice
from ml.evaluation.metrics import Metrics
from ml.evaluation.ties import Ties
from ml.features.schema import Schema

Task = Literal["classification", "regression"]
Progress = Callable[[float], None]

MAX_CLASSES = 1000


def score_count(classes: int) -> int:
    """Two classes, like a number, need only one score."""
    return classes if classes > 2 else 1


def no_progress(share: float) -> None:
    """For callers that do not watch."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Report one stage's progress as a part of the whole."""
    return lambda share: progress(start + share * (end - start))


@dataclass(frozen=True)
class Validation:
    """Rows that a learner may prune on."""

    matrix: Floats
    target: Floats
    weights: Floats


@dataclass(frozen=True)
class Problem:
    """Encoded training rows, one array a term. The target holds class positions, or values if `classes` is 0."""

    schema: Schema
    columns: list[Floats]
    target: Floats
    weights: Floats
    classes: int
    seed: int = 0
    validation: Validation | None = None
    progress: Progress = no_progress
    # If the weights hold class weights or oversampling: what they were without.
    plain_weights: Floats | None = None
    # A trial is only predicted with, so a learner may leave out what is for readers.
    trial: bool = False
    # Any split that a learner makes of these rows must come from here.
    ties: Ties = field(default_factory=Ties)

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def rebalanced(self) -> bool:
        return self.plain_weights is not None

    @property
    def counts(self) -> Floats:
        """What each row counts as when rows are shown."""
        return self.weights if self.plain_weights is None else self.plain_weights

    def take(self, rows: slice | Ints) -> "Problem":
        return replace(
            self,
            columns=[column[rows] for column in self.columns],
            target=self.target[rows],
            weights=self.weights[rows],
            plain_weights=None if self.plain_weights is None else self.plain_weights[rows],
            ties=self.ties.take(rows),
        )

    @cached_property
    def labels(self) -> Ints:
        """Each row's class, or 0 in regression."""
        return self.target.astype(np.int64) if self.classes else np.zeros(self.rows, np.int64)

    @cached_property
    def tie_order(self) -> Ints:
        """The classes in the order in which the rows first show them. The earlier wins a tied vote."""
        first_rows = np.full(self.classes, self.rows)
        if self.classes:
            np.minimum.at(first_rows, self.labels, np.arange(self.rows))
        return np.argsort(first_rows, kind="stable")

    def matrix(self, rows: slice | Ints) -> Floats:
        """These rows as a predictor takes them."""
        return np.stack([column[rows] for column in self.columns], axis=1)


class Predictor(Protocol):
    """The fitted part of a model."""

    @property
    def kind(self) -> str: ...

    def predict(self, matrix: Floats) -> Floats:
        """One row of class probabilities, or of the one value, for each row of the matrix."""

    def to_json(self) -> dict[str, Any]: ...


class Parts(NamedTuple):
    """For each row: its base, each term's contribution, and in a single tree its path."""

    bases: Floats
    contributions: Floats
    paths: list[list[str]] | None


class Explainer(Protocol):
    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        """Take apart, for each row, this class's output."""


class Facts(BaseModel, use_attribute_docstrings=True):
    """What a version shows of its fitting. Each algorithm has its own, whose fields become the version's."""


@dataclass
class Fit:
    """A predictor, with what its learner found out. A trial needs only the predictor."""

    predictor: Predictor
    facts: Facts = field(default_factory=Facts)
    notices: list[Notice] = field(default_factory=list)
    # For each term, in any unit.
    importances: Floats | None = None
    learned_from_validation: bool = False
    out_of_bag: Metrics | None = None
    # For the training rows, by the parts of the predictor that did not see them.
    unseen_outputs: Floats | None = None
    # Which rows those are.
    unseen_rows: Ints | None = None
    # About how long the predictor's JSON will be. A trial need not say.
    stored_characters: int = 0
