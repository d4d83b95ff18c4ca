"""The shapes of export requests."""

from typing import Literal

from pydantic import BaseModel, Field

from ml.export.sql.dialect import DialectName

Format = Literal["json", "onnx", "sql", "rules", "dot"]


class ExportOptions(BaseModel, use_attribute_docstrings=True):
    format: Format = "json"
    """`json` is the file that `import` takes. `rules` and `dot` are for trees."""
    dialect: DialectName | None = None
    """For `sql`; `sqlite` by default."""
    table: str | None = Field(None, min_length=1, max_length=300)
    """For `sql`: the table or view to select from, as `name` or `schema.name`; `data` by default."""
    index: int | None = Field(None, ge=0)
    """For `rules` and `dot`: which of a forest's trees."""
