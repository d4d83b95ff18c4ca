"""The shape of a job in the API."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from app.base.errors import Problem
from app.base.paging import Page, Paging
from ml.base.messages import Notice

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class Job(BaseModel, from_attributes=True, use_attribute_docstrings=True):
    id: str
    kind: str
    status: Status
    progress: float
    """From 0 to 1."""
    model: str
    version: int | None
    """The version that the job published, or scored with."""
    warnings: list[Notice]
    error: Problem | None
    result: dict[str, Any] | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobPage(Page[Job]):
    pass


class JobFilter(Paging):
    status: Status | None = None
    model: str | None = None
