"""The shapes of a comparison."""

from pydantic import BaseModel, Field

from app.registry.schemas import Ref
from ml.evaluation.metrics import Metric
from ml.models.params import Options

COMPARE = "compare"


class CompareRequest(Options):
    versions: list[Ref] = Field(min_length=2, max_length=2)
    """Two numbers, aliases or `latest`."""
    dataset: str
    """The id of a data set with the target. Rows that either version has seen are left out."""
    metric: Metric | None = None
    """`log_loss`, or `rmse` in regression, by default."""


class Comparison(BaseModel, use_attribute_docstrings=True):
    versions: list[int]
    metric: str
    scores: list[float]
    difference: float
    """The second version's score less the first's."""
    ci_low: float
    ci_high: float
    p_value: float
    test: str
    winner: int | None
    """The better version, if the difference is significant at 5% and there is no warning `scores_disagree`."""
    rows: int
    rows_excluded: int
    """The rows that either version learned from or was pruned on."""
    group_by: str | None = None
    """The column whose entities, and not the rows, were counted as independent."""
