"""The shapes of data sets in the API."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from app.base.paging import Page
from ml.base.messages import Notice
from ml.table.cells.levels import tidy
from ml.table.formats.options import ReadOptions
from ml.table.inference.identifiers import numbers_are_ids
from ml.table.inference.profile import ColumnProfile


class UploadOptions(ReadOptions):
    name: str | None = Field(None, max_length=200)
    """A name for people to read. A multipart upload takes its file's name by default."""


class Dataset(BaseModel, from_attributes=True, use_attribute_docstrings=True):
    id: str
    name: str | None
    sha256: str
    """Of the file as it was sent."""
    read_options: dict[str, Any]
    """How the file was read: what was found, and what the request overruled."""
    rows: int
    columns: list[ColumnProfile]
    warnings: list[Notice]
    created_at: datetime
    created_by: str

    @model_validator(mode="after")
    def _complete_profiles(self) -> Self:
        """Those that an earlier release stored lack what it did not look for."""
        declared = set(map(tidy, self.read_options.get("numeric", ())))
        for column in self.columns:
            column.identifier = column.identifier or numbers_are_ids(column)
            column.declared_numeric = column.name in declared
        return self


class DatasetPage(Page[Dataset]):
    pass


class Rows(BaseModel):
    """Rows as they were understood: numbers, text, and null for what is missing."""

    columns: list[str]
    data: list[list[float | str | None]]
