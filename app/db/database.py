"""Transactions, and how a process learns that what it holds is stale. `sqlite.py` and `postgres.py` fill it in."""

import mmap
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Engine, select, update
from sqlalchemy.orm import Session

from app.db.steps import Steps, start_for_caller
from app.db.tables import GenerationRow, ModelRow

_STAMP_BYTES = 8
ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
    "json_deserializer": orjson.loads,
    "hide_parameters": True,
}


class Database(ABC):
    """`name` holds no password. A `shared` database is also used from other machines."""

    shared = False

    def __init__(self, name: str, reader: Engine, writer: Engine, local: Path) -> None:
        self.name, self.engine, self.writer, self._local = name, reader, writer, local
        self._poller = reader
        self._generation_seen = -1

    @cached_property
    def _stamp(self) -> mmap.mmap:
        """Made when it is first used, since a backup must work in a folder that it cannot write to."""
        with self.beside("stamp").open("a+b", buffering=0) as file:
            # Written, not only lengthened: on a full disk, the first use of a mapped hole kills the process.
            if file.tell() < _STAMP_BYTES:
                file.write(bytes(_STAMP_BYTES))
            return mmap.mmap(file.fileno(), _STAMP_BYTES)

    def beside(self, suffix: str) -> Path:
        """A file that this machine's processes on this database share."""
        return self._local.with_name(f"{self._local.name}.{suffix}")

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Sees the database as it was at one moment."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def write(self, lock: str = "") -> Iterator[Session]:
        """Writers with the same lock take turns. A long write that concerns nothing else names a lock of its own."""
        with Session(self.writer, expire_on_commit=False) as session, self._turn(session, lock):
            yield session
        if session.info.get("changed"):
            self._restamp()

    def freeing(self, lock: str = "") -> AbstractContextManager[Session]:
        """A write that deletes or revokes. On SQLite it works on a full disk too."""
        return self.write(lock)

    @contextmanager
    def probing(self) -> Iterator[Session]:
        """A read for a health check, which does not queue for a connection behind other requests."""
        with Session(self._poller) as session:
            yield session

    @abstractmethod
    def _turn(self, session: Session, lock: str) -> AbstractContextManager[object]:
        """A transaction that holds the lock."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """A connection, outside any transaction, while no other process migrates."""

    def shrinking(self) -> Steps:
        """Give the space of deleted rows back to the system, where the database does not do so itself."""
        return iter(())

    def shrink(self) -> None:
        start_for_caller(self.shrinking())

    def is_unreachable(self) -> bool:
        """Whether to go on with what is held, stale or not, and ask the database nothing."""
        return False

    def require_recent_contact(self) -> None:  # noqa: B027
        """Refuse to go on with held keys and models for ever."""

    def stamp(self) -> bytes:
        """Differs after any change to models, aliases or keys, in every process here. Costs a memory read."""
        return self._stamp[:]

    def catch_up(self) -> None:
        """Notice a change from another machine, or one whose writer died between its commit and the stamp."""
        with self._poller.connect() as connection:
            generation = connection.execute(select(GenerationRow.value)).scalar_one()
        if generation != self._generation_seen:
            self._generation_seen = generation
            self._restamp()

    def _restamp(self) -> None:
        self._stamp[:] = os.urandom(_STAMP_BYTES)


def mark_changed(session: Session, model: str | None = None) -> None:
    """Make the keys that workers hold stale once this transaction commits, and what they hold of this model."""
    session.execute(update(GenerationRow).values(value=GenerationRow.value + 1))
    if model is not None:
        generation = select(GenerationRow.value).scalar_subquery()
        session.execute(update(ModelRow).filter_by(name=model).values(generation=generation))
    session.info["changed"] = True
