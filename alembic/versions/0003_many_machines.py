"""Jobs in shares, changes by model, and on PostgreSQL the queue."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("models", sa.Column("generation", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("parent", sa.Text))
    op.create_index("ix_jobs_parent", "jobs", ["parent"])
    if op.get_bind().dialect.name == "postgresql":
        from procrastinate.schema import SchemaManager

        # This is the schema of the pinned 3.10. Raising the pin needs a migration that runs Procrastinate's own.
        op.get_bind().connection.cursor().execute(SchemaManager.get_schema())
