"""Consistent copies of a SQLite file that others may be writing to."""

import sqlite3
from contextlib import closing
from pathlib import Path

from app.files import replacing


def open_existing(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", timeout=600, uri=True, isolation_level=None))


def copy_database(source: Path, target: Path) -> None:
    with replacing(target) as draft, open_existing(source) as connection:
        connection.execute("VACUUM INTO ?", [str(draft.resolve())])
