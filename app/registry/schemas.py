"""The shapes of models, versions and aliases in the API."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from app import __version__
from app.base.names import VERSION_REF, WITHOUT_NUL
from app.base.paging import Page
from ml.base.messages import Notice
from ml.evaluation.metrics import Metrics
from ml.features.calendar.derivation import DateUse
from ml.features.labels import Label
from ml.features.words.derivation import TextUse
from ml.models.kinds import algorithms
from ml.models.merging import merged
from ml.models.model import Model
from ml.models.params import Options
from ml.models.problem import Task
from ml.table.cells.columns import ColumnType
from ml.training.candidates import Entrant, TradeOff

Ref = Annotated[int, Field(ge=1, lt=10**9)] | Annotated[str, Field(pattern=VERSION_REF)]


class Described(BaseModel, use_attribute_docstrings=True):
    pass


_Tag = Annotated[str, Field(min_length=1, max_length=100, pattern=WITHOUT_NUL)]


class Annotations(Options):
    """What is left out stays as it is."""

    description: str | None = Field(None, max_length=10_000, pattern=WITHOUT_NUL)
    """What it is for, in plain text. An empty one removes it."""
    tags: list[_Tag] | None = Field(None, max_length=50)
    """They replace those that it had."""


class FeatureSummary(Described):
    name: str
    type: ColumnType


class VersionMetrics(Described):
    training: Metrics | None
    """On the rows that the model learned from, so too good to be a forecast. Null for an imported version."""
    evaluation: Metrics | None
    """On rows that were held out. For an update, its parent's on the new rows."""
    shuffled: Metrics | None = None
    """Where the evaluation grouped or ordered the rows: what an ordinary split gives. It is not a forecast."""
    validation: Metrics | None
    out_of_bag: Metrics | None
    """A forest's, with each row predicted by the trees that did not see it."""


if TYPE_CHECKING:
    _AnyFacts = Described
else:
    _AnyFacts = merged("Facts", Described, {name: algorithm.facts for name, algorithm in algorithms().items()})


class VersionRecord(_AnyFacts):
    """What never changes about a version."""

    algorithm: str
    task: Task
    dataset: str | None
    """Null for an imported version, unless the import named one. It has no `request`, `fit_seconds` or metrics."""
    imported_from: str | None = None
    """The library that made it, if that was another."""
    target: str
    classes: list[Label] | None
    positive_class: Label | None
    threshold: float | None
    """The least probability at which the positive class is predicted. Null means the most probable class."""
    calibration: str | None
    weight: str | None
    class_weights: list[float] | None
    """The factor by which class weights and oversampling raised each class's weight."""
    left_out: list[str]
    """The columns that were asked for, but were empty or constant."""
    parent: int | None = None
    """The version that an update started from."""
    seen_datasets: list[str]
    """The data sets that it learned from or was pruned on."""
    features: list[FeatureSummary]
    dates: list[DateUse] = Field([])
    """What the model makes of each date: parts of the calendar, and what becomes of later dates."""
    texts: list[TextUse] = Field([])
    """What the model makes of each free text: the words that weigh most."""
    max_interval: float | None = None
    """The highest `interval` that a prediction can ask for. Null if it can ask for none."""
    params: dict[str, Any]
    importances: dict[str, float] | None = None
    """Each feature's share, largest first: of what it gains on unseen rows, or of the spread of the scores."""
    leaderboard: list[Entrant] | None = None
    """What `auto` tried, with its choice first."""
    trade_off: TradeOff | None = None
    """What `auto`'s choice for or against a readable model costs or gains."""
    metrics: VersionMetrics
    request: dict[str, Any] | None
    """The training request with every default filled in. Posting it again gives the same model.

    For an update, the body to post to its parent."""
    software_version: str
    fit_seconds: float | None
    """From the table in memory to the fitted model, without evaluation."""
    warnings: list[Notice]

    @property
    def labelled_columns(self) -> list[str]:
        """What rows need in order to measure it: its features and its target."""
        return [*(feature.name for feature in self.features), self.target]

    @classmethod
    def of(cls, model: Model, **facts: Any) -> Self:
        """`facts` are the fields that the model does not hold."""
        return cls(
            target=model.target,
            classes=model.classes or None,
            positive_class=model.classes[1] if len(model.classes) == 2 else None,
            threshold=model.threshold,
            calibration=model.calibrator.method if model.calibrator else None,
            features=[FeatureSummary(name=feature.name, type=feature.type) for feature in model.inputs.features],
            dates=model.terms.date_uses(),
            texts=model.terms.text_uses(),
            max_interval=model.highest_interval,
            software_version=__version__,
            **facts,
        )


class _Identity(Described):
    model: str
    version: int
    aliases: list[str]
    description: str | None
    tags: list[str]
    created_at: datetime
    created_by: str


class Version(VersionRecord, _Identity):
    kind: str
    """The family of models that its algorithm fits."""
    explains: Literal["score", "output"]
    """What an explanation adds up to: a score such as the log-odds, or the probability or value itself."""
    views: list[str]
    """The documents under this version that answer, such as `coefficients` or `tree`."""
    plots: list[str]
    """The plots that can be drawn with no further option."""
    exports: list[str]
    """The formats that it can be exported in with no further option."""


class VersionPage(Page[Version]):
    pass


class Logging(Described):
    sample: float
    """The share of requests that are logged."""
    retention_days: float
    id_column: str | None = Field(None, exclude_if=lambda column: column is None)
    """The column of the callers' own ids, if it keeps any."""


class ModelSummary(Described):
    name: str
    description: str | None
    tags: list[str]
    latest_version: int
    version_count: int
    aliases: dict[str, int]
    logging: Logging | None
    """Null while the log is off."""


class ModelPage(Page[ModelSummary]):
    pass
