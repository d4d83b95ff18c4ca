"""What is known about a column without reading it again."""

from pydantic import BaseModel

from ml.table.cells.columns import ColumnType, Spelling


class LevelCount(BaseModel):
    level: str
    count: int


class Histogram(BaseModel):
    """Bins of equal width; there is one more edge than there are counts."""

    edges: list[float | str]
    counts: list[int]


class ColumnProfile(BaseModel, use_attribute_docstrings=True):
    """A `datetime` column's figures are in ISO 8601."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    """The number of different known values."""
    position: int = 0
    """Its place in the file, from 0."""
    spelling: Spelling | None = None
    """How the file writes it, where that is not as programs do."""
    zone: str | None = None
    """The time zone that a Parquet or Arrow file names for it."""
    could_have_decimal_commas: bool = False
    """Whether cells such as 1.234 left the mark open, so that a model trained on decimal commas assumes them."""
    missing_markers: list[str] = []
    """What counts as missing here, besides a blank and `?`."""
    identifier: bool = False
    """Whether it looks like a row counter or a unique id, which training leaves out unless asked."""
    declared_numeric: bool = False
    """Whether the upload's `numeric` option names it, so that training takes it for neither codes nor rounding."""
    whole_numbers: bool | None = None
    min: float | str | None = None
    max: float | str | None = None
    mean: float | str | None = None
    quantiles: dict[str, float | str] | None = None
    histogram: Histogram | None = None
    commonest: list[LevelCount] | None = None

    @property
    def known_numbers(self) -> int:
        return sum(self.histogram.counts) if self.histogram else 0

    @property
    def bounds(self) -> tuple[float, float]:
        """A numeric column's least and greatest values; 0 if it has none."""
        return float(self.min or 0), float(self.max or 0)
