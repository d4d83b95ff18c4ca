"""The shapes of a version's evaluation on a data set."""

from pydantic import BaseModel, Field

from app.registry.schemas import Ref
from ml.evaluation.metrics import Metrics
from ml.evaluation.scores import Gain
from ml.evaluation.segments import Segment
from ml.models.params import Options

EVALUATE = "evaluate"


class EvaluateRequest(Options):
    dataset: str
    """The id of a data set with the version's features and its target."""
    version: Ref = "production"
    by: list[str] = Field([], max_length=20)
    """Columns to divide the rows by, one at a time. They need not be features."""


class Evaluated(BaseModel, use_attribute_docstrings=True):
    version: int
    dataset: str
    rows: int
    rows_seen: int | None
    """How many of the data set's rows equal one that the version has learned from. Null if that cannot be told."""
    metrics: Metrics
    intervals: dict[str, list[float]]
    """The 95% interval of each metric that has a standard error."""
    segments: list[Segment]
    gains: list[Gain] | None
    """Null with more than two classes."""
