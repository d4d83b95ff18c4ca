"""Runs migrations on the server's connection, or from the `alembic` command on the configured database."""

from alembic import context
from sqlalchemy import Connection

from app.base.settings import Settings
from app.db.opening import open_database
from app.db.tables import Base


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=Base.metadata, render_as_batch=True, transactional_ddl=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with open_database(Settings()).migrating() as opened, opened.begin():
        run(opened)
