"""One file, for one machine."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session

from app.db.database import ENGINE_OPTIONS, Database

_BUSY_SECONDS = 60
_PAGES_AT_ONCE = 256


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.path = path
        options = {"timeout": _BUSY_SECONDS, "isolation_level": None}
        engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args=options, max_overflow=-1, **ENGINE_OPTIONS
        )
        event.listen(engine, "connect", _configure)
        event.listen(engine, "begin", _begin)
        super().__init__(str(path), engine, engine.execution_options(writes=True), path)
        # SQLite's own waiting is by sleeps, which are slow and unfair between threads.
        self._write_lock = threading.Lock()

    @contextmanager
    def _turn(self, session: Session, lock: str) -> Iterator[None]:
        with self._write_lock, session.begin():
            yield

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.beside("migration-lock").open("w") as lock, self.writer.connect() as connection:
            fcntl.flock(lock, fcntl.LOCK_EX)
            driver = connection.connection.driver_connection
            assert driver is not None
            # None of these takes effect inside a transaction, and the first two only before any table exists.
            if not driver.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                # Most of the file is large values, which large pages store several times as fast.
                driver.execute("PRAGMA page_size=32768")
                driver.execute("PRAGMA auto_vacuum=INCREMENTAL")
            # Rebuilding a table would otherwise delete its children.
            driver.execute("PRAGMA foreign_keys=OFF")
            yield connection
            driver.execute("PRAGMA foreign_keys=ON")
            driver.execute(f"PRAGMA journal_mode={'WAL' if _wal_is_safe(sqlite3.sqlite_version_info) else 'DELETE'}")

    def shrink(self) -> None:
        """In steps, so that no other writer waits long."""
        with suppress(sqlite3.OperationalError), closing(self.engine.raw_connection()) as connection:
            driver = connection.driver_connection
            assert driver is not None
            for _ in range(0, driver.execute("PRAGMA freelist_count").fetchone()[0], _PAGES_AT_ONCE):
                with self._write_lock:
                    # `execute` would stop after one page.
                    driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
            driver.executescript("PRAGMA wal_checkpoint(TRUNCATE)")


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")
    # Zeroing freed pages would copy them into the journal first, which a full disk has no room for.
    connection.execute("PRAGMA secure_delete=FAST")


def _begin(connection: Connection) -> None:
    # The busy timeout does not cover a read that becomes a write, so writers take the lock first.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


def _wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Older libraries have a race between processes that can corrupt a database in WAL mode."""
    return version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)
