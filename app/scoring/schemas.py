"""The shape of a request for bulk scoring."""

from typing import Literal

from pydantic import Field

from app.registry.schemas import Ref
from ml.models.params import Options

SCORE = "score"


class ScoreRequest(Options):
    dataset: str
    version: Ref = "production"
    """Looked up once, so that one version scores every row."""
    keep: list[str] = Field([])
    """Columns to copy into the result, such as an id."""
    strict: bool = False
    """Fail on unseen categories, unexpected missing values, and values far outside the training range."""
    explain: bool = False
    """Add the columns `base`, `contribution_FEATURE` and, for a single tree, `path`."""
    format: Literal["csv", "parquet"] = "csv"
    """What the result comes as, unless its download asks for the other."""
