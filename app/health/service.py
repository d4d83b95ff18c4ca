"""Whether the server can do its work."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from app.base.errors import DAMAGE, ServiceError, is_outage
from app.db.database import Database
from app.db.sqlite import Sqlite
from app.db.tables import AliasRow, GenerationRow, KeyRow, ModelRow, VersionRow
from app.jobs.queue import worker_warnings
from app.jobs.runner import trouble_file
from ml.base.messages import Notice, notice

_LEAST_FREE_BYTES = 1 << 20
# Its own, since the shared ones may all be waiting for their turn to write.
_THREADS = ThreadPoolExecutor(2, "readiness")
# The last row of each table that prediction needs, found through its index. These columns are small, and in no index.
_PROBE = select(
    *(
        select(column).order_by(*(key.desc() for key in column.table.primary_key)).limit(1).scalar_subquery()
        for column in (GenerationRow.value, KeyRow.scope, ModelRow.last_version, VersionRow.job, AliasRow.version)
    )
)
_AWAY = notice("database_unavailable", "The database is away. Only the models held here can predict.")


class Health(BaseModel, use_attribute_docstrings=True):
    status: Literal["ok", "degraded"] = "ok"
    """A degraded server predicts, but cannot do what its warnings name."""
    warnings: list[Notice] = []


async def readiness(database: Database, stopping: bool) -> Health:
    if stopping:
        raise ServiceError(
            503, "stopping", "The server is stopping. Send requests to another, or wait for its restart."
        )
    database.require_recent_contact()
    warnings = [_AWAY] if database.is_unreachable() else await asyncio.wrap_future(_THREADS.submit(_probe, database))
    return Health(status="degraded" if warnings else "ok", warnings=warnings)


def _probe(database: Database) -> list[Notice]:
    try:
        with database.probing() as session:
            session.execute(_PROBE).all()
            warnings = worker_warnings(database, session)
        return warnings + (_local_warnings(database) if isinstance(database, Sqlite) else [])
    except (SQLAlchemyError, OSError) as error:
        if database.shared and is_outage(error):
            return [_AWAY]
        detail = "The database is gone, damaged or cannot be reached. Check its disk, or restore a backup."
        raise ServiceError(503, "database_unavailable", detail) from None


def _local_warnings(database: Sqlite) -> list[Notice]:
    warnings = []
    if database.damage_seen:
        warnings.append(notice("database_damaged", DAMAGE))
    if database.reserve.room() < _LEAST_FREE_BYTES:
        message = "The disk is full, so nothing can be stored. Delete data sets or models, or add space."
        warnings.append(notice("disk_full", message))
    if trouble_file(database).exists():
        warnings.append(notice("jobs_unavailable", "Jobs cannot be started, and stay queued. See the server's log."))
    return warnings
