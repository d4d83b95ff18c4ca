"""One file, for one machine."""

import errno
import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.base.errors import is_damage
from app.db import sqlite_files
from app.db.database import ENGINE_OPTIONS, Database
from app.db.driver import JOURNAL_MODE, sqlite3
from app.db.files import size_of
from app.db.reserve import RESERVE_BYTES, Reserve
from app.db.steps import Steps

# The reserve must hold what a checkpoint of so large a WAL adds to the file, and one step of shrinking.
_WAL_BYTES = 4 << 20
_PAGES_AT_ONCE = 128
_CHECKPOINT_WAIT_MILLISECONDS = 100
_CHECKPOINT_RETRY_SECONDS = 1
# Passed as the lock's name, which SQLite does not need, to mark a write that may run on a full disk.
_FREEING = "freeing"


class Sqlite(Database):
    """`damage_seen` is whether any statement of this process has met a damaged page."""

    def __init__(self, path: Path) -> None:
        self.path, self._wal = path, Path(f"{path}-wal")
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            module=sqlite3,
            creator=lambda: sqlite_files.connect(path),
            max_overflow=-1,
            **ENGINE_OPTIONS,
        )
        event.listen(engine, "connect", _configure)
        event.listen(engine, "begin", _begin)
        event.listen(engine, "handle_error", self._note_damage)
        super().__init__(str(path), engine, engine.execution_options(writes=True), path)
        self.reserve = Reserve(self.beside("reserve"))
        self.damage_seen = False
        # SQLite's own waiting is by sleeps, which are slow and unfair between threads.
        self._write_lock = threading.Lock()
        # When to try again a checkpoint that a reader blocked. 0 if the last one went through.
        self._retry_checkpoint_at = 0.0

    @contextmanager
    def _turn(self, session: Session, lock: str) -> Iterator[None]:
        self.reserve.refill()
        try:
            with self._write_lock, session.begin():
                driver = _driver(session.connection())
                changes_before = driver.total_changes
                yield
                session.flush()
                if lock != _FREEING and driver.total_changes > changes_before:
                    self._require_room(driver)
        finally:
            # A write that was refused has lengthened the WAL too.
            self._bound_wal()

    def _require_room(self, driver: sqlite3.Connection) -> None:
        """A write that fits into the WAL, and not also into the file, would stay there and block every checkpoint."""
        if self._growth(driver) >= self.reserve.room():
            raise OperationalError(None, None, OSError(errno.ENOSPC, "The disk is full."))

    def _growth(self, driver: sqlite3.Connection) -> int:
        """The bytes that the database has and its file does not hold yet."""
        return max(_pragma(driver, "page_count") * _pragma(driver, "page_size") - size_of(self.path), 0)

    @contextmanager
    def freeing(self, lock: str = "") -> Iterator[Session]:
        with self.reserve.lent(), self.write(_FREEING) as session:
            yield session

    @contextmanager
    def probing(self) -> Iterator[Session]:
        # An open connection goes on reading a file that was deleted, and pages that it holds.
        if sqlite_files.is_emptied(self.path):
            raise OSError(f"{self.path} is empty.")
        with self.read() as session:
            _driver(session.connection()).execute("PRAGMA shrink_memory")
            yield session

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.beside("migration-lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.path.exists():
                sqlite_files.create(self.path)
            sqlite_files.require_contents(self.path)
            sqlite_files.make_private(self.path)
            # Even to open a database in WAL mode takes some room.
            with self.reserve.lent(), self.writer.connect() as connection:
                # Makes its file before the reserve takes what is left.
                self.stamp()
                # None of these takes effect inside a transaction.
                driver = _driver(connection)
                # Rebuilding a table would otherwise delete its children.
                driver.execute("PRAGMA foreign_keys=OFF")
                yield connection
                driver.execute("PRAGMA foreign_keys=ON")
                driver.execute(f"PRAGMA journal_mode={JOURNAL_MODE}").fetchall()
                # Makes the WAL's index, which then stays for as long as the pool keeps this connection.
                _pragma(driver, "page_count")

    def shrinking(self) -> Steps:
        # Otherwise a blocked checkpoint would wait for the next write, which may never come.
        if self._retry_checkpoint_at:
            self.checkpoint()
        with self.engine.connect() as connection:
            free_pages = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
        for left in range(free_pages, 0, -_PAGES_AT_ONCE):
            with self.reserve.lent(), suppress(sqlite3.Error):
                with self._write_lock, self.engine.connect() as connection:
                    # `execute` would stop after one page.
                    _driver(connection).executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                # In WAL mode, it is a checkpoint that shortens the file.
                self._bound_wal(now=left <= _PAGES_AT_ONCE)
            yield

    def _bound_wal(self, now: bool = False) -> None:
        is_due = size_of(self._wal) > _WAL_BYTES and time.monotonic() > self._retry_checkpoint_at
        if now or is_due or self.reserve.room() < RESERVE_BYTES:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Move the WAL into the file, and empty it. If a long reader such as a backup prevents that, try later.

        SQLite's own checkpoints never wait, so under readers that overlap they let the WAL grow for ever.
        """
        if not size_of(self._wal) or sqlite_files.is_emptied(self.path):
            return
        with suppress(sqlite3.Error), closing(sqlite_files.connect(self.path)) as driver:
            # One that fails half way has used up the room, and gives none back.
            if self._growth(driver) <= self.reserve.free():
                # Most of the copying, while writers go on.
                _pragma(driver, "wal_checkpoint(PASSIVE)")
                _pragma(driver, f"busy_timeout={_CHECKPOINT_WAIT_MILLISECONDS}")
                with self._write_lock:
                    was_busy = _pragma(driver, "wal_checkpoint(TRUNCATE)")
                self._retry_checkpoint_at = time.monotonic() + _CHECKPOINT_RETRY_SECONDS if was_busy else 0.0

    def _note_damage(self, context: ExceptionContext) -> None:
        self.damage_seen |= is_damage(context.original_exception)


def _driver(connection: Connection) -> sqlite3.Connection:
    driver: sqlite3.Connection | None = connection.connection.driver_connection
    assert driver is not None
    return driver


def _pragma(driver: sqlite3.Connection, pragma: str) -> int:
    """The first value of its answer."""
    return int(driver.execute(f"PRAGMA {pragma}").fetchall()[0][0])


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")
    # Zeroing freed pages would copy them into the journal first, which a full disk has no room for.
    connection.execute("PRAGMA secure_delete=FAST").fetchall()
    # `Sqlite.checkpoint` does this.
    connection.execute("PRAGMA wal_autocheckpoint=0").fetchall()


def _begin(connection: Connection) -> None:
    # The busy timeout does not cover a read that becomes a write, so writers take the lock first.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
