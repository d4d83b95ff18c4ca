"""Consistent copies of a SQLite file that others may be writing to."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from app.db.driver import sqlite3
from app.db.files import replacing
from app.db.sqlite_files import connect, files_of


def copy_database(source: Path, target: Path) -> None:
    """The copy is one checked file, without free pages. The source is held only while its pages are read."""
    with replacing(target) as draft:
        with _readable(source, target.parent) as readable:
            _copy_pages(readable, draft)
        with closing(connect(draft)) as copy:
            copy.executescript("PRAGMA journal_mode=DELETE; PRAGMA incremental_vacuum")
            if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchall()[0][0]) != "ok":
                raise sqlite3.DatabaseError(f"the database is damaged ({verdict.splitlines()[-1]})")


def _copy_pages(source: Path, draft: Path) -> None:
    with closing(connect(source)) as original, closing(connect(source)) as guard, closing(connect(draft)) as copy:
        # Without WAL, a writer that waits to commit shuts out all readers. This makes it wait to begin instead.
        if _journal_mode(original) != "wal":
            with suppress(sqlite3.OperationalError):
                guard.execute("BEGIN IMMEDIATE")
        copy.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
        original.backup(copy)


@contextmanager
def _readable(source: Path, scratch: Path) -> Iterator[Path]:
    """SQLite writes beside a database to open it after a stop or a crash. Where it may not, it is given a copy."""
    if os.access(source.parent, os.W_OK) or _opens(source):
        yield source
        return
    before = _changed_at(source)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for file in before:
            shutil.copyfile(file, Path(folder, file.name))
        if _changed_at(source) != before:
            raise sqlite3.OperationalError("a server started on the database meanwhile, so try again")
        yield Path(folder, source.name)


def _opens(path: Path) -> bool:
    with suppress(sqlite3.OperationalError), closing(connect(path)) as connection:
        return bool(_journal_mode(connection))
    return False


def _journal_mode(connection: sqlite3.Connection) -> str:
    return str(connection.execute("PRAGMA journal_mode").fetchall()[0][0])


def _changed_at(path: Path) -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in files_of(path).values()}
