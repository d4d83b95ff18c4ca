"""Options that overrule how a file is read, and the limits on what is read."""

import codecs
from dataclasses import dataclass

from pydantic import BaseModel, Field, field_validator


class ReadOptions(BaseModel, extra="forbid", use_attribute_docstrings=True):
    header: bool | None = None
    """`false` if the first row is data. The columns are then `column_1`, `column_2` and so on."""
    encoding: str | None = Field(None, max_length=40)
    """The text encoding, such as `utf-8`, `gb18030` or `cp1252`."""
    delimiter: str | None = None
    """The character between cells; `tab` for a tab."""
    categorical: list[str] = []
    """A column to read as categories, even if it holds numbers."""
    numeric: list[str] = []
    """A column to read as numbers."""
    missing: list[str] = []
    """A further marker of missing values, as `MARKER` or `COLUMN:MARKER`."""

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


@dataclass(frozen=True)
class ReadLimits:
    columns: int = 10_000
    encodings: tuple[str, ...] = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252")
