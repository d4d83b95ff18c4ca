"""The shapes of the prediction log, feedback, live performance and drift."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.base.names import PREDICTION_ID, VERSION_REF, WITHOUT_NUL
from app.base.paging import Page
from app.registry.schemas import Annotations, Logging, ModelSummary
from ml.base.messages import Notice
from ml.evaluation.drift import Shift
from ml.evaluation.metrics import Metrics
from ml.evaluation.segments import Period, Segment
from ml.features.labels import Label
from ml.features.schema import Cell
from ml.models.params import Options


class LoggingChange(Options):
    """A setting that is left out stays as it is. None has a default here, since generated clients would send that."""

    sample: float | None = Field(None, ge=0, le=1)
    """The share of requests that are logged: all, for a new model. 0 turns the log off."""
    retention_days: float | None = Field(None, gt=0, le=36500)
    """30 for a new model. An outcome that comes later cannot be matched."""
    id_column: Annotated[str, Field(min_length=1, max_length=1000, pattern=WITHOUT_NUL)] | Literal[False] | None = None
    """The column of your own ids, such as `application_id`, which `outcomes` are matched by; `false` for none."""


class ModelSettings(Annotations):
    logging: LoggingChange | None = None
    """Null turns the log off, and keeps its entries and its settings. Left out, it stays as it is."""


class ConfiguredModel(ModelSummary):
    warnings: list[Notice]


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
    row_ids: list[str | None] | None
    """What the rows had in the log's `id_column`."""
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
    rows: int | None = Field(None, ge=1, le=10_000_000)
    """How many of the latest logged rows to use: 2,000 by default, or with `days` 100,000."""
    by: Period | None = None
    """Also judge each period of the log."""


class PerformanceQuery(Window):
    by: str | None = Field(None, max_length=1000)
    """`day`, `week` or `month` of the prediction, or a feature. For a feature of such a name, `feature:month`."""


class Measured(BaseModel, use_attribute_docstrings=True):
    version: int
    logged_rows: int = 0
    labelled_rows: int = 0
    metrics: Metrics | None = None
    intervals: dict[str, list[float]] = Field({})
    """The 95% interval of each metric that has a standard error."""


class LiveSegment(Segment):
    worse: bool
    worse_in: list[str]


class VersionPerformance(Measured):
    evaluation: Metrics | None
    """Its metrics on the rows that were held out in training."""
    worse: bool = False
    """Whether it does worse than there, by more than chance and by enough to matter."""
    worse_in: list[str] = Field([])
    """The metrics that show it."""
    segments: list[LiveSegment] = Field([])
    """Only with `by`."""


class ShadowAgreement(BaseModel, use_attribute_docstrings=True):
    version: int
    """The version that answered."""
    shadow: int
    rows: int
    agreement: float | None
    """The share of rows with the same class. Null in regression."""
    mean_difference: float | None
    """Of the predicted values, or of the probabilities (half the sum of their absolute differences)."""
    failed: int
    """Requests that the shadow could not answer, such as those that lack one of its features."""
    skipped: int
    """Requests that it never got, because it had fallen behind."""


class Trial(BaseModel, use_attribute_docstrings=True):
    """Its figures are of the rows predicted while it lasted. For a shadow, both sides have the same rows."""

    kind: Literal["canary", "shadow"]
    alias: str
    since: datetime
    until: datetime | None = None
    serving: Measured
    candidate: Measured
    metric: str | None = None
    difference: float | None = None
    """The candidate's loss less the serving version's, once each has 30 outcomes."""
    interval: list[float] | None = None
    winner: int | None = None
    """The better version, if the difference is significant at 5%."""


class Performance(BaseModel, use_attribute_docstrings=True):
    versions: list[VersionPerformance]
    trials: list[Trial]
    """The latest canaries and shadows, newest first."""
    shadows: list[ShadowAgreement]
    """How each shadow's answers compare with those that callers got, since it last became one."""
    warnings: list[Notice]


class LogWindow(BaseModel):
    since: datetime
    until: datetime
    text: str


class PeriodDrift(BaseModel, use_attribute_docstrings=True):
    start: str
    rows: int
    drifted: bool
    features: list[Shift]
    """Only those that drifted."""
    score: Shift


class Drift(BaseModel, use_attribute_docstrings=True):
    version: int
    source: Literal["log", "dataset"]
    rows: int
    window: LogWindow | None
    """Which logged rows those are."""
    drifted: bool
    """Whether any feature or the score has."""
    features: list[Shift]
    score: Shift
    periods: list[PeriodDrift] | None
    """Only with `by`."""
    warnings: list[Notice]
