"""A database that many machines share, and that may be away for a while."""

import math
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from sqlalchemy import Connection, create_engine, event, func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.base.errors import ServiceError
from app.db.database import ENGINE_OPTIONS, Database
from app.db.postgres_url import connection_parameters, public_name

# The first half of each advisory lock's key, which keeps them apart from another application's.
_LOCK_SPACE = zlib.crc32(b"melonserve") >> 1
# A server that has not answered a poll for so long counts as away.
_SILENT_SECONDS = 4
_CONNECTION = {
    "connect_timeout": "3",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    "application_name": "melonserve",
}
# A process that is paused in a transaction must not keep its lock from the others.
_IDLE_LIMIT = func.set_config("idle_in_transaction_session_timeout", "15s", True)


def _choose_format(
    connection: Connection, cursor: Any, statement: str, parameters: Any, context: Any, many: bool
) -> None:
    """As text, an array travels as hexadecimal digits, which takes several times as long."""
    if context is not None and context.execution_options.get("mostly_bytes"):
        from psycopg.pq import Format

        cursor.format = Format.BINARY


class Postgres(Database):
    shared = True

    def __init__(self, url: str, data_dir: Path, outage_seconds: float) -> None:
        parameters = _CONNECTION | connection_parameters(url)
        if "," in parameters.get("host", ""):
            # Otherwise the first host that answers is taken, even if it is a standby.
            parameters.setdefault("target_session_attrs", "read-write")
        self.parameters = parameters
        engine = partial(create_engine, "postgresql+psycopg://", connect_args=parameters, pool_pre_ping=True)
        writer = engine(**ENGINE_OPTIONS)
        event.listen(writer, "before_cursor_execute", _choose_format)
        reader = writer.execution_options(isolation_level="REPEATABLE READ")
        super().__init__(public_name(parameters), reader, writer, data_dir / "postgres")
        # The poll has a connection of its own, so that a busy pool is not taken for an outage.
        self._poller = engine(pool_size=1, isolation_level="AUTOCOMMIT")
        self._outage_seconds = outage_seconds
        self._answered_at = self._away_from = math.inf

    def read(self) -> AbstractContextManager[Session]:  # type: ignore[override]
        self._fail_fast()
        return super().read()

    @contextmanager
    def _turn(self, session: Session, lock: str) -> Iterator[None]:
        self._fail_fast()
        with session.begin():
            session.execute(
                select(_IDLE_LIMIT, func.pg_advisory_xact_lock(_LOCK_SPACE, zlib.crc32(lock.encode()) >> 1))
            )
            yield

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.writer.connect() as connection:
            connection.execute(select(func.pg_advisory_lock(_LOCK_SPACE, -1)))
            connection.commit()
            try:
                yield connection
            finally:
                # Closing it frees the lock.
                connection.invalidate()

    def catch_up(self) -> None:
        self._away_from = min(self._away_from, monotonic() + _SILENT_SECONDS)
        try:
            super().catch_up()
        except OperationalError:
            self._away_from = 0.0
            raise
        self._answered_at, self._away_from = monotonic(), math.inf

    def is_unreachable(self) -> bool:
        return monotonic() > self._away_from

    def require_recent_contact(self) -> None:
        if monotonic() - self._answered_at > self._outage_seconds:
            detail = (
                f"The database has been away for over {self._outage_seconds:g} seconds, so the keys and aliases held "
                "here may be out of date. Retry when it is back."
            )
            raise ServiceError(503, "database_unavailable", detail)

    def _fail_fast(self) -> None:
        if self.is_unreachable():
            raise OperationalError(None, None, ConnectionError("The database is away."))
