"""The shapes of the prediction log, feedback, live performance and drift."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.base.names import PREDICTION_ID, VERSION_REF
from app.base.paging import Page
from app.registry.schemas import Logging
from ml.base.messages import Notice
from ml.evaluation.drift import Shift
from ml.evaluation.metrics import Metrics
from ml.features.labels import Label
from ml.features.schema import Cell
from ml.models.params import Options


class LoggingChange(Options):
    """A setting that is left out stays as it is. None has a default here, since generated clients would send that."""

    sample: float | None = Field(None, ge=0, le=1)
    """The share of requests that are logged: all, for a new model. 0 turns the log off."""
    retention_days: float | None = Field(None, gt=0, le=36500)
    """30 for a new model."""


class ModelSettings(Options):
    logging: LoggingChange | None
    """Null turns the log off, and keeps its entries and its settings."""


class LogSettings(Logging):
    """While the log is off, `sample` is what turning it on returns to, and its entries still expire."""

    on: bool


class Feedback(Options):
    id: str = Field(pattern=PREDICTION_ID)
    """The `id` of a prediction."""
    labels: list[Label | None]
    """The true outcome of each of its rows, or null where that is not known yet."""


class Labelled(BaseModel, use_attribute_docstrings=True):
    id: str
    version: int
    labelled: int
    """The rows of this prediction that now have a label."""


class LoggedPrediction(BaseModel, use_attribute_docstrings=True):
    id: str
    version: int
    created_at: datetime
    columns: list[str]
    data: list[list[Cell]]
    """The rows as the model took them: an unseen category is null."""
    predictions: list[Label]
    probabilities: list[list[float]] | None
    labels: list[Label | None]


class LogPage(Page[LoggedPrediction]):
    pass


class Window(BaseModel, use_attribute_docstrings=True):
    days: float | None = Field(None, gt=0, le=36500)
    """Use only the log of so many days."""


class DriftQuery(Window):
    version: str = Field("production", pattern=VERSION_REF)
    dataset: str | None = None
    """A data set to use in place of the log."""


class VersionPerformance(BaseModel, use_attribute_docstrings=True):
    version: int
    logged_rows: int
    labelled_rows: int
    metrics: Metrics | None
    """Over the latest million labelled rows at most."""


class ShadowAgreement(BaseModel, use_attribute_docstrings=True):
    version: int
    """The version that answered."""
    shadow: int
    rows: int
    agreement: float | None
    """The share of rows with the same prediction."""
    mean_difference: float | None
    """Of the predicted values, or of the probabilities (half the sum of their absolute differences)."""
    failed: int
    """Requests that the shadow could not answer, such as those that lack one of its features."""
    skipped: int
    """Requests that it never got, because it had fallen behind."""


class Performance(BaseModel):
    versions: list[VersionPerformance]
    shadows: list[ShadowAgreement]
    warnings: list[Notice]


class Drift(BaseModel, use_attribute_docstrings=True):
    version: int
    source: Literal["log", "dataset"]
    rows: int
    drifted: bool
    """Whether any feature or the score has."""
    features: list[Shift]
    score: Shift
    warnings: list[Notice]
