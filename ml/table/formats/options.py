"""Options that overrule how a file is read, and the limits on what is read."""

import codecs
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator


class FileOptions(BaseModel, extra="forbid", use_attribute_docstrings=True):
    sheet: str | None = Field(None, max_length=100)
    """A workbook's sheet, by name or by number from 1. The largest by default."""
    header: bool | None = None
    """`true` if the first row holds the names; `false` if it is data, which makes them `column_1` and so on."""
    first_row: int | None = Field(None, ge=1, lt=2**31)
    """Where the table begins, header included, as a spreadsheet numbers its rows."""
    last_row: int | None = Field(None, ge=1, lt=2**31)
    """Where the table ends, numbered likewise."""
    orient: Literal["columns", "index"] | None = None
    """Whether the outer names of a JSON object of objects are those of columns, or the labels of rows."""
    encoding: str | None = Field(None, max_length=40)
    """The text encoding, such as `utf-8`, `gb18030` or `cp1252`."""
    delimiter: str | None = None
    """The character between cells; `tab` for a tab."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other mark then separates thousands."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Whether 03/04/2024 has the day or the month first. `ymd` is for 24/03/31."""
    totals: Literal["keep", "drop"] | None = None
    """Whether the last row is data, or a row of totals to leave out."""

    @model_validator(mode="after")
    def _rows_in_order(self) -> Self:
        if self.first_row and self.last_row and self.last_row < self.first_row:
            raise ValueError("last_row must not be before first_row")
        return self

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("use the name of a text encoding, such as utf-8, gb18030 or cp1252") from None
        return name and codecs.lookup(name).name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise ValueError("use one ASCII character other than a quote or a line end, or the word tab")
        return delimiter


class ReadOptions(FileOptions):
    categorical: list[str] = Field([])
    """A column to read as categories, even if it holds numbers or dates."""
    numeric: list[str] = Field([])
    """A column to read as numbers."""
    text: list[str] = Field([])
    """A column to read as free text, which a model learns from by its words."""
    missing: list[str] = Field([])
    """A further marker of missing values, as `MARKER` or `COLUMN:MARKER`."""


@dataclass(frozen=True)
class ReadLimits:
    columns: int = 10_000
    encodings: tuple[str, ...] = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252")
    unzipped_bytes: int = 1 << 30
