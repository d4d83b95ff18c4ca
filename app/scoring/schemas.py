"""The shape of a request for bulk scoring."""

from typing import Literal

from pydantic import BaseModel, Field

from app.registry.schemas import Ref
from ml.models.asked import Level, ReasonCount
from ml.models.params import Options

SCORE = "score"


class ScoreRequest(Options):
    dataset: str
    version: Ref = "production"
    """Looked up once, so that one version scores every row."""
    keep: list[str] = Field([])
    """Columns to copy into the result, such as an id; `*` for all of them."""
    strict: bool = False
    """Fail on unseen categories, unexpected missing values, and values far outside the training range."""
    explain: bool = False
    """Add the columns `base`, `contribution_FEATURE` and, for a single tree, `path`."""
    reasons: ReasonCount = 0
    """Add this many columns from `reason_1` on: the features that push each row most, in words."""
    interval: Level | None = None
    """For a number, add `interval_low` and `interval_high`, which hold this share of true values."""
    format: Literal["csv", "parquet"] = "csv"
    """What the result comes as, unless its download asks for the other."""
    log: bool = True
    """Whether the rows go into the prediction log, if that is on and has an `id_column`."""


class LogPlan(BaseModel):
    """`moment` is a prediction's id, whose time all the job's entries get. `column` is the data set's spelling."""

    id_column: str
    column: str
    sample: float
    moment: str
