"""Connections and transactions."""

import mmap
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, create_engine, event, make_url, select, update
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from app.db.tables import GenerationRow
from app.errors import StartError
from app.settings import Settings

_BUSY_SECONDS = 60
_STAMP_BYTES = 8
_PAGES_AT_ONCE = 256


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self.writer = self.engine.execution_options(writes=True)
        # SQLite's own waiting is by sleeps, which are slow and unfair between threads.
        self._write_lock = threading.Lock()
        with self.beside("stamp").open("a+b") as file:
            file.truncate(_STAMP_BYTES)
            self._stamp = mmap.mmap(file.fileno(), _STAMP_BYTES)
        self._generation_seen = -1

    def beside(self, suffix: str) -> Path:
        """A file that all the processes on this database share."""
        return self.path.with_name(f"{self.path.name}.{suffix}")

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._write_lock, Session(self.writer, expire_on_commit=False) as session, session.begin():
            yield session
        if session.info.get("changed"):
            self._restamp()

    def shrink(self) -> None:
        """Give the space of deleted rows back to the system, in steps, so that no other writer waits long."""
        with suppress(sqlite3.OperationalError), closing(self.engine.raw_connection()) as connection:
            driver = connection.driver_connection
            assert driver is not None
            for _ in range(0, driver.execute("PRAGMA freelist_count").fetchone()[0], _PAGES_AT_ONCE):
                with self._write_lock:
                    # `execute` would stop after one page.
                    driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
            driver.executescript("PRAGMA wal_checkpoint(TRUNCATE)")

    def stamp(self) -> bytes:
        """Differs after any change to models, aliases or keys, in every process here. Costs a memory read."""
        return self._stamp[:]

    def catch_up(self) -> None:
        """Notice a change whose writer died between its commit and the stamp."""
        with self.read() as session:
            generation = session.execute(select(GenerationRow.value)).scalar_one()
        if generation != self._generation_seen:
            self._generation_seen = generation
            self._restamp()

    def _restamp(self) -> None:
        self._stamp[:] = os.urandom(_STAMP_BYTES)


def open_database(settings: Settings) -> Database:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Database(_sqlite_path(settings))


def mark_changed(session: Session) -> None:
    """Make cached models, aliases and keys stale once this transaction commits."""
    session.execute(update(GenerationRow).values(value=GenerationRow.value + 1))
    session.info["changed"] = True


def _sqlite_path(settings: Settings) -> Path:
    if settings.database_url is None:
        return (settings.data_dir / "melonserve.db").resolve()
    refusal = StartError("MELONSERVE_DATABASE_URL must name a SQLite file, as in sqlite:////var/lib/melonserve.db.")
    try:
        url = make_url(settings.database_url.get_secret_value())
    except ArgumentError:
        raise refusal from None
    if url.get_backend_name() != "sqlite" or not url.database or url.database == ":memory:":
        raise refusal
    return Path(url.database).resolve()


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")
    # Zeroing freed pages would copy them into the journal first, which a full disk has no room for.
    connection.execute("PRAGMA secure_delete=FAST")


def _begin(connection: Connection) -> None:
    # The busy timeout does not cover a read that becomes a write, so writers take the lock first.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
