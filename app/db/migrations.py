"""Bringing the schema up to date, safely beside other servers that are starting."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from app.base.errors import StartError
from app.base.logs import log
from app.db.copies import copy_database
from app.db.database import Database
from app.db.driver import sqlite3
from app.db.sqlite import Sqlite


def alembic_config() -> Config:
    package = Path(__file__).parents[1]
    installed = package / "_migrations"
    scripts = installed if installed.is_dir() else package.parent / "alembic"
    config = Config()
    # Alembic's options take % for a substitution.
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def migrate(database: Database, keep_copy: bool = True) -> None:
    """All pending migrations run in one transaction, so a kill leaves the old schema whole."""
    try:
        with database.migrating() as connection:
            _upgrade(database, connection, keep_copy)
    except (DatabaseError, sqlite3.DatabaseError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0].rstrip(".")
        raise StartError(f"The database {database.name} cannot be used: {cause}.") from error


def _upgrade(database: Database, connection: Connection, keep_copy: bool) -> None:
    config = alembic_config()
    scripts = ScriptDirectory.from_config(config)
    with database.engine.connect() as reader:
        current, head = MigrationContext.configure(reader).get_current_revision(), scripts.get_current_head()
    if current == head:
        return
    if current is not None and current not in {script.revision for script in scripts.walk_revisions()}:
        raise StartError(
            f"The database {database.name} has the schema {current!r}, from a newer Melonserve. "
            "Upgrade this installation, or point it at another database."
        )
    if current is not None and keep_copy and isinstance(database, Sqlite):
        kept = database.beside(f"before-{head}")
        copy_database(database.path, kept)
        log("backed_up", file=kept)
    with connection.begin():
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    log("migrated", before=current, after=head)
