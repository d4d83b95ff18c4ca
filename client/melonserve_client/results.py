"""What the client returns. Each result is the server's JSON as a dict, whose keys are also typed attributes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from melonserve_client import notebook
from melonserve_client.shapes import Canary, Explanation, Feature, Label, Notice, Piece, Problem, Reason, Shift, Task

Scope = Literal["predict", "train", "admin"]


class Result(dict[str, Any]):
    # Hidden from type checkers, so that they still catch a misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            try:
                return self[name]
            except KeyError:
                raise AttributeError(f"{type(self).__name__} has no {name!r}. It has {', '.join(self)}.") from None

        def __dir__(self):
            return [*super().__dir__(), *self]


class Dataset(Result):
    id: str
    name: str | None
    sha256: str
    read_options: dict[str, Any]
    rows: int
    columns: list[dict[str, Any]]
    warnings: list[Notice]
    created_at: str
    created_by: str


class Job(Result):
    id: str
    kind: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    model: str
    version: int | None
    warnings: list[Notice]
    error: Problem | None
    result: dict[str, Any] | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Algorithm(Result):
    """`params` is the JSON Schema of its settings."""

    name: str
    kind: str
    description: str
    tasks: list[Task]
    readable: bool
    updatable: bool
    params: dict[str, Any]


class Model(Result):
    name: str
    description: str | None
    tags: list[str]
    latest_version: int
    version_count: int
    aliases: dict[str, int]
    logging: dict[str, Any] | None


class ConfiguredModel(Model):
    warnings: list[Notice]


class Version(Result):
    """Each of an imported version's `metrics` is None.

    A fact that its kind does not have, such as `pruning`, is None. One that is not declared here is there all the same.
    """

    model: str
    version: int
    aliases: list[str]
    description: str | None
    tags: list[str]
    algorithm: str
    kind: str
    explains: Literal["score", "output"]
    views: list[str]
    plots: list[str]
    exports: list[str]
    task: Task
    dataset: str | None
    imported_from: str | None
    target: str
    classes: list[Label] | None
    positive_class: Label | None
    threshold: float | None
    calibration: str | None
    weight: str | None
    class_weights: list[float] | None
    left_out: list[str]
    parent: int | None
    seen_datasets: list[str]
    features: list[Feature]
    dates: list[dict[str, Any]]
    texts: list[dict[str, Any]]
    max_interval: float | None
    params: dict[str, Any]
    extent: dict[str, int] | None
    unused: list[str] | None
    size: dict[str, int] | None
    boosting: dict[str, Any] | None
    coefficient_count: int | None
    chosen_l2: dict[str, Any] | None
    importances: dict[str, float] | None
    pruning: dict[str, Any] | None
    oob_score: float | None
    convergence: dict[str, Any] | None
    inference: dict[str, Any] | None
    leaderboard: list[dict[str, Any]] | None
    trade_off: dict[str, Any] | None
    metrics: dict[str, Any]
    request: dict[str, Any] | None
    software_version: str
    fit_seconds: float | None
    warnings: list[Notice]
    created_at: str
    created_by: str

    def __init__(self, fields: Any = (), draw: Callable[["Version"], str | None] | None = None) -> None:
        """`draw` fetches its main picture."""
        super().__init__(fields)
        self._draw = draw

    def __reduce__(self) -> tuple[type["Version"], tuple[dict[str, Any]]]:
        """A copy leaves the connection behind."""
        return Version, (dict(self),)

    def __repr__(self) -> str:
        return "\n".join(notebook.summary(self))

    def _repr_html_(self) -> str:
        return notebook.as_html(notebook.summary(self), self._draw(self) if self._draw else None)


class Prediction(Result):
    """`id` is None for a batch that went in several `pieces`, each of which has its own."""

    model: str
    version: int
    id: str | None
    pieces: list[Piece]
    classes: list[Label] | None
    predictions: list[Label]
    class_indices: list[int] | None
    probabilities: list[list[float]] | None
    explanations: list[Explanation] | None
    reasons: list[list[Reason]] | None
    intervals: list[list[float]] | None
    points: list[int] | None
    kept: dict[str, list[Any]] | None
    warnings: list[Notice]

    def to_columns(self) -> dict[str, list[Any]]:
        """As a DataFrame takes them: kept columns, `prediction`, each `probability_CLASS`, and the rest."""
        columns: dict[str, list[Any]] = {**(self.kept or {}), "prediction": self.predictions}
        for index, label in enumerate(self.classes or ()):
            name = str(label).lower() if isinstance(label, bool) else label
            columns[f"probability_{name}"] = [row[index] for row in self.probabilities or ()]
        if self.points is not None:
            columns["points"] = self.points
        if self.intervals is not None:
            columns["interval_low"] = [low for low, _ in self.intervals]
            columns["interval_high"] = [high for _, high in self.intervals]
        reasons = self.reasons or []
        for place in range(max(map(len, reasons), default=0)):
            columns[f"reason_{place + 1}"] = [row[place]["text"] if place < len(row) else None for row in reasons]
        return columns


class Scored(Result):
    """What is known of predictions that went to a file."""

    model: str
    version: int
    warnings: list[Notice]


class Comparison(Result):
    versions: list[int]
    metric: str
    scores: list[float]
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    test: str
    winner: int | None
    rows: int
    rows_excluded: int
    group_by: str | None
    warnings: list[Notice]


class Retrained(Result):
    version: Version
    comparison: Comparison
    promoted: bool


class Evaluated(Result):
    version: int
    dataset: str
    rows: int
    rows_seen: int | None
    metrics: dict[str, Any]
    intervals: dict[str, list[float]]
    segments: list[dict[str, Any]]
    gains: list[dict[str, Any]] | None
    warnings: list[Notice]


class Joined(Result):
    matched: int
    unmatched: int
    reasons: list[dict[str, Any]]
    added: int
    changed: int
    warnings: list[Notice]


class LoggedPrediction(Result):
    id: str
    version: int
    created_at: str
    columns: list[str]
    data: list[list[Any]]
    row_ids: list[str | None] | None
    predictions: list[Label]
    probabilities: list[list[float]] | None
    labels: list[Label | None]


class Alias(Result):
    model: str
    alias: str
    revision: int
    version: int
    previous_version: int | None
    canary: Canary | None
    shadow: int | None
    rollback_to: int | None


class Move(Result):
    action: Literal["first_version", "move", "rollback", "delete", "found"]
    revision: int
    version: int | None
    previous_version: int | None
    canary: Canary | None
    shadow: int | None
    forced: bool
    key_id: str | None
    created_at: str
    created_by: str


class Drift(Result):
    version: int
    source: Literal["log", "dataset"]
    rows: int
    window: dict[str, str] | None
    drifted: bool
    features: list[Shift]
    score: Shift
    periods: list[dict[str, Any]] | None
    warnings: list[Notice]


class Performance(Result):
    versions: list[dict[str, Any]]
    trials: list[dict[str, Any]]
    shadows: list[dict[str, Any]]
    warnings: list[Notice]


class Key(Result):
    id: str
    name: str
    scope: Scope
    models: list[str] | None
    created_at: str
    created_by: str


class NewKey(Key):
    key: str
