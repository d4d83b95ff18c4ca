"""The shapes of models, versions and aliases in the API."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.paging import Page
from ml.evaluation.metrics import Metrics
from ml.messages import Notice
from ml.params import Options
from ml.problem import Label, Task
from ml.table.table import ColumnType
from ml.tree.pruning_record import PruningRecord
from ml.tree.readable import Node


class Described(BaseModel, use_attribute_docstrings=True):
    pass


class FeatureSummary(Described):
    name: str
    type: ColumnType


class Size(Described):
    """In a forest, the nodes and leaves of all the trees, and the depth of the deepest."""

    nodes: int
    leaves: int
    depth: int


class Convergence(Described):
    converged: bool
    status: Literal["converged", "max_iterations", "stalled", "separation"]
    iterations: int


class VersionMetrics(Described):
    training: Metrics
    """On the rows that the model learned from, so too good to be a forecast."""
    evaluation: Metrics | None
    validation: Metrics | None
    out_of_bag: Metrics | None
    """A forest's, with each row predicted by the trees that did not see it."""


class VersionRecord(Described):
    """What never changes about a version."""

    algorithm: str
    task: Task
    dataset: str
    target: str
    classes: list[Label] | None
    positive_class: Label | None
    threshold: float | None = None
    features: list[FeatureSummary]
    params: dict[str, Any]
    size: Size | None = None
    importances: dict[str, float] | None = None
    """Each feature's share, largest first: of the impurity that a tree removes."""
    pruning: PruningRecord | None = None
    oob_score: float | None = None
    """A forest's out-of-bag accuracy, or R² in regression."""
    convergence: Convergence | None = None
    metrics: VersionMetrics
    request: dict[str, Any]
    """The training request with every default filled in. Posting it again gives the same model."""
    software_version: str
    fit_seconds: float
    """From the table in memory to the fitted model, without evaluation."""
    warnings: list[Notice]


class _Identity(Described):
    model: str
    version: int
    aliases: list[str]
    created_at: datetime
    created_by: str


class Version(VersionRecord, _Identity):
    pass


class VersionPage(Page[Version]):
    pass


class ModelSummary(Described):
    name: str
    latest_version: int
    version_count: int
    aliases: dict[str, int]


class ModelPage(Page[ModelSummary]):
    pass


class AliasMove(Options):
    version: int = Field(ge=1, lt=2**31)
    expected_version: int | None = Field(None, ge=1, lt=2**31)
    """Move only if the alias is at this version now."""


class Alias(Described):
    model: str
    alias: str
    version: int
    previous_version: int | None


class TreeNodes(Described):
    """Node 0 is the root, and every node comes after its parent."""

    classes: list[Label] | None
    nodes: list[Node]
