"""Lists that come in pages."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from app.base.errors import ServiceError

Item = TypeVar("Item")
Row = TypeVar("Row")


def invalid_cursor() -> ServiceError:
    return ServiceError(422, "invalid_cursor", "The cursor is not from this list. Send a page's `next`.")


class Paging(BaseModel, use_attribute_docstrings=True):
    limit: int = Field(100, ge=1, le=1000)
    """The most items on a page."""
    cursor: str | None = Field(None, max_length=200)
    """The `next` of the page before."""

    def number(self) -> int | None:
        """The cursor of a list that is ordered by number."""
        if self.cursor is None:
            return None
        if not (self.cursor.isascii() and self.cursor.isdigit() and len(self.cursor) < 10):
            raise invalid_cursor()
        return int(self.cursor)

    def split(self, rows: Sequence[Row], key: Callable[[Row], object]) -> tuple[Sequence[Row], str | None]:
        """From up to `limit + 1` rows, this page's and the next cursor."""
        return rows[: self.limit], str(key(rows[self.limit - 1])) if len(rows) > self.limit else None


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
