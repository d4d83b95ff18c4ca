"""Whether the server can do its work."""

import shutil
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.exc import DatabaseError

from app.db.database import Database
from app.db.tables import GenerationRow
from app.errors import ServiceError
from app.jobs.runner import trouble_file
from ml.messages import Notice, notice

_LEAST_FREE_BYTES = 1 << 20


class Health(BaseModel, use_attribute_docstrings=True):
    status: Literal["ok", "degraded"] = "ok"
    """A degraded server predicts, but cannot do what its warnings name."""
    warnings: list[Notice] = []


def readiness(database: Database, stopping: bool) -> Health:
    if stopping:
        raise ServiceError(
            503, "stopping", "The server is stopping. Send requests to another, or wait for its restart."
        )
    warnings = []
    try:
        with database.read() as session:
            session.execute(select(GenerationRow.value))
        # An open file can be read long after it was deleted.
        free = shutil.disk_usage(database.path).free
    except (DatabaseError, OSError):
        detail = "The database is gone, damaged or cannot be reached. See the server's log and its disk."
        raise ServiceError(503, "database_unavailable", detail) from None
    if free < _LEAST_FREE_BYTES:
        warnings.append(notice("disk_full", "The disk is full, so nothing can be stored. Free some space."))
    if trouble_file(database).exists():
        warnings.append(notice("jobs_unavailable", "Jobs cannot be started, and stay queued. See the server's log."))
    return Health(status="degraded" if warnings else "ok", warnings=warnings)
