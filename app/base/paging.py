"""Lists that come in pages."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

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

    def _number(self) -> int | None:
        """The cursor of a list that is ordered by number."""
        if self.cursor is None:
            return None
        if not (self.cursor.isascii() and self.cursor.isdigit() and len(self.cursor) < 10):
            raise invalid_cursor()
        return int(self.cursor)

    def split(self, rows: Sequence[Row], key: Callable[[Row], object]) -> tuple[Sequence[Row], str | None]:
        """From up to `limit + 1` rows, this page's and the next cursor."""
        if len(rows) <= self.limit:
            return rows, None
        return rows[: self.limit], str(key(rows[self.limit - 1]))

    def fetch(
        self, session: Session, query: Select[Row], by: InstrumentedAttribute[int], newest_first: bool = False
    ) -> tuple[Sequence[Row], str | None]:
        """This page of the query's rows, in the order of a column that numbers them, and the next cursor."""
        if (cursor := self._number()) is not None:
            query = query.where(by < cursor if newest_first else by > cursor)
        found = session.scalars(query.order_by(by.desc() if newest_first else by).limit(self.limit + 1)).all()
        return self.split(found, lambda row: getattr(row, by.key))


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
