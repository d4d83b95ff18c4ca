"""The shapes of prediction in the API. Each version checks rows against its own features."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from app.base.names import VERSION_REF
from ml.base.messages import Notice
from ml.features.labels import Label
from ml.features.schema import Cell
from ml.models.asked import Level, ReasonCount
from ml.models.explanations import Explanation
from ml.models.reasons import Reason
from ml.table.formats.options import ReadOptions


class PredictOptions(ReadOptions):
    version: str = Field("production", pattern=VERSION_REF)
    """A number, an alias or `latest`."""
    explain: bool = False
    """Add each feature's contribution, and a tree's path."""
    reasons: ReasonCount = 0
    """Add up to this many reasons for each row: the features that push it most, in words."""
    interval: Level | None = None
    """For a number, add an interval that holds this share of true values, such as 0.9."""
    strict: bool = False
    """Refuse unseen categories, unexpected missing values, and values far outside the training range."""
    spreadsheet: bool = False
    """In a CSV answer, guard text that looks like a formula."""
    keep: list[str] = Field([])
    """A column of the input to return beside the answers, as it was written; `*` for all of them."""
    log: bool = True
    """`false` for rows that are only tried out, which then reach neither the prediction log nor a shadow."""

    @cached_property
    def has_wishes(self) -> bool:
        """Whether it asks anything of single columns."""
        return bool(self.missing or self.categorical or self.numeric or self.text)


class NamedRows(BaseModel, extra="forbid"):
    """Rows as objects. Every feature must be there, with null if it is missing; other names are ignored."""

    rows: list[dict[str, Cell]]


class ListedRows(BaseModel, extra="forbid"):
    """Rows as lists, in the order of `columns`."""

    columns: list[str]
    data: list[list[Cell]]


class Prediction(BaseModel, use_attribute_docstrings=True):
    """In regression `classes`, `class_indices` and `probabilities` are null."""

    model: str
    version: int
    id: str
    classes: list[Label] | None
    predictions: list[Label]
    class_indices: list[int] | None
    probabilities: list[list[float]] | None
    """For each row, in the order of `classes`."""
    warnings: list[Notice]
    explanations: list[Explanation] = []
    """Only with `explain=true`."""
    reasons: list[list[Reason]] = []
    """Only if asked for. They push towards the positive class, the predicted one of many, or away from the base."""
    intervals: list[list[float]] = []
    """Only with `interval`: each row's low and high end."""
    points: list[int] = []
    """Only a scorecard has them."""
    kept: dict[str, list[Any]] = {}
    """Only with `keep`: those columns of the input."""
