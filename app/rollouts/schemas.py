"""The shapes of aliases and their moves."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.base.paging import Page
from ml.models.params import Options

Number = Annotated[int, Field(ge=1, lt=10**9)]
Revision = Annotated[int, Field(ge=0, json_schema_extra={"format": "int64"})]


class Canary(Options):
    version: Number
    share: float = Field(ge=0, le=1)
    """The share of requests that it answers. Those with one `Melonserve-Caller-Key` header stay with one version."""


class Rollback(Options):
    expected_revision: Revision | None = None
    """Move only if the alias has not changed since it had this `revision`. 0 expects that it does not exist."""
    expected_version: Number | None = None
    """Move only if the alias is at this version now. Alone, it is not enough after a canary or a shadow has ended."""


class AliasMove(Rollback):
    """The alias's whole new state: a canary or a shadow that is not named ends."""

    version: Number
    canary: Canary | None = None
    shadow: Number | None = None
    """A version that also gets the requests, after they are answered. Its agreement is in `/performance`."""
    force: bool = False
    """Move even if that would break callers."""


class Alias(BaseModel, use_attribute_docstrings=True):
    model: str
    alias: str
    revision: Revision
    """Every change raises it."""
    version: int
    previous_version: int | None
    canary: Canary | None
    shadow: int | None
    rollback_to: int | None
    """The version that a rollback would leave serving alone. Null if there can be none."""


class Move(BaseModel, use_attribute_docstrings=True):
    action: Literal["first_version", "move", "rollback", "delete", "found"]
    """`found` is where an alias stood when its history began to be kept."""
    revision: Revision
    version: int | None
    previous_version: int | None
    canary: Canary | None
    shadow: int | None
    forced: bool
    created_at: datetime
    created_by: str
    key_id: str | None


class MovePage(Page[Move]):
    pass
