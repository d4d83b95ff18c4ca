"""What is known about a column without reading it again."""

from pydantic import BaseModel

from ml.table.table import ColumnType


class LevelCount(BaseModel):
    level: str
    count: int


class ColumnProfile(BaseModel, use_attribute_docstrings=True):
    name: str
    type: ColumnType
    missing: int
    distinct: int
    """The number of different known values."""
    missing_markers: list[str] = []
    """What counts as missing here, besides a blank and `?`."""
    identifier: bool = False
    """Whether it looks like a row counter or a unique id, which training leaves out unless asked."""
    whole_numbers: bool | None = None
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    commonest: list[LevelCount] | None = None
