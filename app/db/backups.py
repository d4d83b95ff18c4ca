"""Backing up a SQLite installation, and restoring one."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.exc import DatabaseError

from app.db.copies import copy_database, open_existing
from app.db.database import Database
from app.db.migrations import migrate
from app.db.sqlite import Sqlite
from app.db.tables import KeyRow, ModelRow, now
from app.errors import StartError
from app.files import replacing


@contextmanager
def in_use(database: Database, alone: bool = False) -> Iterator[None]:
    """Servers share the database; a restore or a move needs it to itself."""
    with database.beside("use-lock").open("w") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            remedy = (
                "by a server. Stop that first." if alone else "by a restore or a move. Start again when that has ended."
            )
            raise StartError(f"The database {database.name} is in use {remedy}") from None
        yield


def as_sqlite(database: Database) -> Sqlite:
    if not isinstance(database, Sqlite):
        raise StartError("This is for SQLite. With PostgreSQL, use pg_dump and pg_restore: everything is in there.")
    return database


def require_file(database: Sqlite) -> None:
    if not database.path.exists():
        raise StartError(f"There is no database at {database.path}. Name the server's --data-dir.")


def back_up(database: Sqlite, file: Path, overwrite: bool) -> None:
    require_file(database)
    if file.resolve() == database.path:
        raise StartError(f"{file} is the database itself. Choose another name.")
    if not file.parent.is_dir():
        raise StartError(f"There is no folder {file.parent}. Make it, or choose another.")
    if file.exists() and not overwrite:
        raise StartError(f"{file} exists. Choose another name, or add --force.")
    try:
        copy_database(database.path, file)
    except sqlite3.Error as error:
        raise StartError(f"No backup was made: {error}.") from None


def restore(database: Sqlite, file: Path) -> Path | None:
    """Returns where the database that was replaced has been kept."""
    with in_use(database, alone=True):
        with replacing(database.beside("restored")) as draft:
            _prepare(file, draft, database)
        kept = database.beside(f"before-restore-{now():%Y%m%dT%H%M%S%f}") if database.path.exists() else None
        database.engine.dispose()
        # A journal that stayed behind would be played into the restored file.
        for suffix in ("-journal", "-wal", "-shm", ""):
            if (part := Path(f"{database.path}{suffix}")).exists():
                part.rename(f"{kept}{suffix}") if kept else part.unlink()
        if kept:
            kept.chmod(0o600)
        database.beside("restored").rename(database.path)
    return kept


def _prepare(file: Path, draft: Path, current: Sqlite) -> None:
    try:
        with open_existing(file) as backup:
            backup.execute("SELECT version_num FROM alembic_version, generation, versions LIMIT 1")
            if (verdict := backup.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            backup.execute("VACUUM INTO ?", [str(draft.resolve())])
    except sqlite3.Error as error:
        raise StartError(f"{file} cannot be restored as a Melonserve backup: {error}. Nothing was changed.") from None
    restored = Sqlite(draft)
    try:
        migrate(restored, keep_copy=False)
        # A damaged database is the usual reason for a restore.
        with suppress(DatabaseError):
            if current.path.exists():
                _carry_over(current, restored)
    finally:
        restored.engine.dispose()
        for lock in draft.parent.glob(f"{draft.name}.*"):
            lock.unlink()


def _carry_over(current: Sqlite, restored: Sqlite) -> None:
    """Since the backup, numbers have been used and keys revoked. Neither may come back."""
    with current.read() as old, restored.write() as new:
        for name, used in old.execute(select(ModelRow.name, ModelRow.last_version)):
            counter = new.get(ModelRow, name) or ModelRow(name=name, last_version=0)
            counter.last_version = max(counter.last_version, used)
            new.add(counter)
        revoked = old.scalars(select(KeyRow.id).where(KeyRow.revoked_at.is_not(None))).all()
        new.execute(update(KeyRow).where(KeyRow.id.in_(revoked)).values(revoked_at=now()))
