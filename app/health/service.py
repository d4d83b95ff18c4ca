"""Whether the server can do its work."""

import shutil
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from app.db.database import Database
from app.db.sqlite import Sqlite
from app.db.tables import GenerationRow
from app.errors import ServiceError
from app.jobs.queue import worker_warnings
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
    database.require_recent_contact()
    try:
        with database.read() as session:
            session.execute(select(GenerationRow.value))
            warnings = worker_warnings(database, session)
        warnings += _local_warnings(database) if isinstance(database, Sqlite) else []
    except (SQLAlchemyError, OSError):
        if not database.shared:
            detail = "The database is gone, damaged or cannot be reached. See the server's log and its disk."
            raise ServiceError(503, "database_unavailable", detail) from None
        warnings = [notice("database_unavailable", "The database is away. Only the models held here can predict.")]
    return Health(status="degraded" if warnings else "ok", warnings=warnings)


def _local_warnings(database: Sqlite) -> list[Notice]:
    warnings = []
    # This also fails for a file that was deleted, which can still be read.
    if shutil.disk_usage(database.path).free < _LEAST_FREE_BYTES:
        warnings.append(notice("disk_full", "The disk is full, so nothing can be stored. Free some space."))
    if trouble_file(database).exists():
        warnings.append(notice("jobs_unavailable", "Jobs cannot be started, and stay queued. See the server's log."))
    return warnings
