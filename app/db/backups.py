"""Backing up a SQLite installation, and restoring one."""

import fcntl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select, update
from sqlalchemy.exc import DatabaseError

from app.base.errors import StartError
from app.db.copies import copy_database
from app.db.database import Database
from app.db.driver import sqlite3
from app.db.migrations import migrate
from app.db.sqlite import Sqlite
from app.db.sqlite_files import connect, files_of, is_emptied, make_private, require_contents
from app.db.tables import KeyRow, ModelRow, now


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
        try:
            yield
        finally:
            # So that the file of a stopped server holds everything by itself.
            if isinstance(database, Sqlite):
                database.checkpoint()


def as_sqlite(database: Database) -> Sqlite:
    if not isinstance(database, Sqlite):
        raise StartError("This is for SQLite. With PostgreSQL, use pg_dump and pg_restore: everything is in there.")
    return database


def back_up(database: Sqlite, file: Path, overwrite: bool) -> None:
    require_contents(database.path)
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
    with in_use(database, alone=True), TemporaryDirectory(prefix="restoring-", dir=database.path.parent) as folder:
        restored = Sqlite(Path(folder, database.path.name))
        _prepare(file, restored, database)
        kept = database.beside(f"before-restore-{now():%Y%m%dT%H%M%S%f}") if database.path.exists() else None
        database.engine.dispose()
        # A journal that stayed behind would be played into the restored file.
        for suffix, part in files_of(database.path).items():
            if kept:
                part.rename(f"{kept}{suffix}")
            else:
                part.unlink()
        restored.path.rename(database.path)
        make_private(database.path)
    return kept


def _prepare(file: Path, restored: Sqlite, current: Sqlite) -> None:
    try:
        copy_database(file, restored.path)
        with closing(connect(restored.path)) as backup:
            backup.execute("SELECT version_num FROM alembic_version, generation, versions LIMIT 1").fetchall()
    except sqlite3.Error as error:
        raise StartError(f"{file} cannot be restored as a Melonserve backup: {error}. Nothing was changed.") from None
    migrate(restored, keep_copy=False)
    # A damaged database is the usual reason for a restore.
    with suppress(DatabaseError):
        if not is_emptied(current.path):
            _carry_over(current, restored)
    # Closing the last connection moves the WAL into the file, and removes it.
    restored.engine.dispose()
    if len(files_of(restored.path)) > 1:
        raise StartError(f"The disk has no room to restore {file}. Free some space. Nothing was changed.")


def _carry_over(current: Sqlite, restored: Sqlite) -> None:
    """Since the backup, numbers have been used and keys revoked. Neither may come back."""
    with current.read() as old, restored.freeing() as new:
        for name, used in old.execute(select(ModelRow.name, ModelRow.last_version)):
            counter = new.get(ModelRow, name) or ModelRow(name=name, last_version=0)
            counter.last_version = max(counter.last_version, used)
            new.add(counter)
        revoked = old.scalars(select(KeyRow.id).where(KeyRow.revoked_at.is_not(None))).all()
        new.execute(update(KeyRow).where(KeyRow.id.in_(revoked)).values(revoked_at=now()))
