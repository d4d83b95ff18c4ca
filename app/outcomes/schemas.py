"""The shapes of a join of outcomes to the prediction log."""

from typing import Literal

from pydantic import BaseModel

from ml.models.params import Options

OUTCOMES = "outcomes"
Cause = Literal["no_id", "no_outcome", "conflicting", "not_in_log", "invalid_outcome"]


class OutcomesRequest(Options):
    dataset: str
    """The id of a data set with the log's `id_column` and the model's target."""
    id_column: str | None = None
    """The data set's column of ids, if it has another name than in the log."""
    target: str | None = None
    """Its column of outcomes, if that has another name than the target."""


class Unmatched(BaseModel, use_attribute_docstrings=True):
    code: Cause
    message: str
    count: int
    rows: list[int]
    """The first few of them, from 0."""


class Joined(BaseModel, use_attribute_docstrings=True):
    matched: int
    """The data set's rows whose outcome is now in the log."""
    unmatched: int
    reasons: list[Unmatched]
    """Why those are not."""
    added: int
    """The logged rows that had no outcome before. Repeating a request adds none."""
    changed: int
    """The logged rows that had another."""
