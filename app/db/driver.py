"""The one SQLite library of this process. Two must never open one file, since either drops the other's locks."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

# pysqlite3 brings a recent library of its own. It is installed wherever it has a wheel.
if not TYPE_CHECKING and find_spec("pysqlite3"):
    from pysqlite3 import dbapi2 as sqlite3
else:
    import sqlite3

__all__ = ["JOURNAL_MODE", "sqlite3"]


def _wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Older libraries have a race between processes that can corrupt a database in WAL mode."""
    return version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)


JOURNAL_MODE = "WAL" if _wal_is_safe(sqlite3.sqlite_version_info) else "DELETE"
