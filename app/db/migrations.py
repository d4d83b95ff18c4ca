"""Bringing the schema up to date, safely beside other servers that are starting."""

import fcntl
import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DatabaseError

from app.db.copies import copy_database
from app.db.database import Database
from app.errors import StartError
from app.logs import log


def alembic_config() -> Config:
    package = Path(__file__).parents[1]
    installed = package / "_migrations"
    config = Config()
    config.set_main_option(
        "script_location", str(installed if installed.is_dir() else package.parent / "alembic").replace("%", "%%")
    )
    return config


def migrate(database: Database, keep_copy: bool = True) -> None:
    """All pending migrations run in one transaction, so a kill leaves the old schema whole."""
    with database.beside("migration-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            _upgrade(database, alembic_config(), keep_copy)
        except (DatabaseError, sqlite3.DatabaseError) as error:
            raise StartError(
                f"The database {database.path} cannot be used: {getattr(error, 'orig', error)}."
            ) from error


def _upgrade(database: Database, config: Config, keep_copy: bool) -> None:
    scripts = ScriptDirectory.from_config(config)
    with database.engine.connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in {script.revision for script in scripts.walk_revisions()}:
        raise StartError(
            f"The database {database.path} has the schema {current!r}, from a newer Melonserve. "
            "Upgrade this installation, or point it at another data folder."
        )
    with database.writer.connect() as connection:
        driver = connection.connection.driver_connection
        assert driver is not None
        # None of these takes effect inside a transaction, and the first two only before any table exists.
        if current is None:
            # Most of the file is large values, which large pages store several times as fast.
            driver.execute("PRAGMA page_size=32768")
            driver.execute("PRAGMA auto_vacuum=INCREMENTAL")
        driver.execute(f"PRAGMA journal_mode={'WAL' if _wal_is_safe(sqlite3.sqlite_version_info) else 'DELETE'}")
        if current == scripts.get_current_head():
            return
        if current is not None and keep_copy:
            kept = database.beside(f"before-{scripts.get_current_head()}")
            copy_database(database.path, kept)
            log("backed_up", file=kept)
        # Rebuilding a table would otherwise delete its children.
        driver.execute("PRAGMA foreign_keys=OFF")
        with connection.begin():
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        driver.execute("PRAGMA foreign_keys=ON")
    log("migrated", before=current, after=scripts.get_current_head())


def _wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Older libraries have a race between processes that can corrupt a database in WAL mode."""
    return version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)
