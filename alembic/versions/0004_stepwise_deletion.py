"""Versions that are being deleted, and the log's share while it is off."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "deleted_versions",
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("model", "version"),
        sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"], ondelete="CASCADE"),
    )
    op.add_column("models", sa.Column("log_sample_when_on", sa.Double, nullable=False, server_default="1"))
    op.execute("UPDATE models SET log_sample_when_on = log_sample WHERE log_sample > 0")
