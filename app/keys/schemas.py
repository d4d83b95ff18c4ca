"""The shapes of keys in the API."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from app.auth.callers import Scope
from app.base.names import MODEL_NAME
from app.base.paging import Page
from ml.models.params import Options


class KeyRequest(Options):
    name: str = Field(min_length=1, max_length=100)
    """Who or what uses it. It appears as `created_by`."""
    scope: Scope
    """`train` includes `predict`, and `admin` includes both."""
    models: list[Annotated[str, Field(pattern=MODEL_NAME)]] | None = Field(None, min_length=1, max_length=1000)
    """The only models that it reaches, which need not exist yet. All by default."""


class Identity(BaseModel, from_attributes=True):
    id: str
    name: str
    scope: Scope
    models: list[str] | None


class Key(Identity):
    created_at: datetime
    created_by: str


class NewKey(Key, use_attribute_docstrings=True):
    key: str
    """Shown this once: only its hash is stored."""


class KeyPage(Page[Key]):
    pass
