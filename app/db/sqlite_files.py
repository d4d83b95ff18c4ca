"""A SQLite database as files. Only SQLite may open one that is in use: closing it would drop this process's locks."""

import glob
import logging
from contextlib import closing
from pathlib import Path

from app.base.errors import StartError
from app.base.logs import log
from app.db.driver import sqlite3
from app.db.files import replacing, size_of

BUSY_SECONDS = 60
_SMALLEST_DATABASE_BYTES = 512
# After the file's own name. The database comes last, so that it is never moved before its journals.
SUFFIXES = ("-journal", "-wal", "-shm", "")


def connect(path: Path) -> sqlite3.Connection:
    """Never makes the file, and begins no transaction by itself."""
    address = f"{path.resolve().as_uri()}?mode=rw"
    return sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def files_of(path: Path) -> dict[str, Path]:
    """The database and its journals, as far as they exist, by their suffixes."""
    return {suffix: file for suffix in SUFFIXES if (file := Path(f"{path}{suffix}")).exists()}


def create(path: Path) -> None:
    """The file appears with its header, so an empty one is always damage and never a first start that was killed."""
    # A journal of a deleted database would be played into the new one.
    for journal in files_of(path).values():
        journal.unlink()
    with replacing(path) as draft, closing(connect(draft)) as connection:
        # Most of the file is large values, which large pages store several times as fast.
        connection.execute("PRAGMA page_size=32768")
        connection.execute("PRAGMA auto_vacuum=INCREMENTAL")


def is_emptied(path: Path) -> bool:
    """Or deleted. SQLite would take such a file for a new database, and delete its journal."""
    return size_of(path) < _SMALLEST_DATABASE_BYTES


def require_contents(path: Path) -> None:
    if not path.exists():
        raise StartError(f"There is no database at {path}. Name the server's --data-dir.")
    if is_emptied(path):
        raise StartError(
            f"The database {path} is empty, so its contents have been lost. "
            "Put a backup in its place with `melonserve restore`, or delete the file to begin anew."
        )


def make_private(path: Path) -> None:
    """The database, its journals and the copies beside it. SQLite gives later journals the database's mode."""
    copies = path.parent.glob(f"{glob.escape(path.name)}.before-*")
    for file in (*reversed(files_of(path).values()), *copies):
        try:
            if file.stat().st_mode & 0o077:
                file.chmod(0o600)
        except FileNotFoundError:
            pass
        except PermissionError:
            log("file_not_private", logging.WARNING, file=file)
