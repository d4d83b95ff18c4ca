"""Keys, rollouts and monitoring."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns(nullable: bool, **types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name, kind in types.items()]


def _rollout() -> list[sa.Column[Any]]:
    return _columns(True, canary_version=sa.Integer, canary_share=sa.Double, shadow_version=sa.Integer)


def _of_version() -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"], ondelete="CASCADE")


def upgrade() -> None:
    for table in ("datasets", "jobs"):
        op.add_column(table, sa.Column("owner", sa.Text, nullable=False, server_default="admin"))
    op.add_column("models", sa.Column("log_sample", sa.Double, nullable=False, server_default="0"))
    op.add_column("models", sa.Column("log_retention_days", sa.Double, nullable=False, server_default="30"))
    op.add_column("models", sa.Column("called_by_position", sa.Boolean, nullable=False, server_default=sa.false()))
    for column in _rollout():
        op.add_column("aliases", column)
    moves = op.create_table(
        "alias_moves",
        *_columns(False, sequence=sa.Integer, model=sa.Text, alias=sa.Text, action=sa.Text),
        *_columns(True, version=sa.Integer, previous_version=sa.Integer),
        *_rollout(),
        *_columns(False, forced=sa.Boolean, created_at=sa.DateTime, created_by=sa.Text),
        *_columns(True, back=sa.Integer, key_id=sa.Text, idempotency_key=sa.Text),
        sa.PrimaryKeyConstraint("sequence"),
    )
    op.create_index("ix_alias_moves_model", "alias_moves", ["model", "alias", "sequence"])
    # Each alias's history starts with where it stands, so that its next move can be rolled back.
    start = {
        "action": "found",
        "forced": False,
        "created_at": datetime.now(UTC).replace(tzinfo=None),
        "created_by": "admin",
    }
    aliases = op.get_bind().execute(sa.text("SELECT model, name AS alias, version FROM aliases"))
    op.bulk_insert(moves, [{**alias, **start} for alias in aliases.mappings()])
    op.create_table(
        "keys",
        *_columns(False, sequence=sa.Integer, id=sa.Text, name=sa.Text, scope=sa.Text, sha256=sa.Text),
        *_columns(False, created_at=sa.DateTime, created_by=sa.Text),
        *_columns(True, models=sa.JSON, revoked_at=sa.DateTime),
        sa.PrimaryKeyConstraint("sequence"),
        sa.UniqueConstraint("id"),
    )
    op.create_table(
        "predictions",
        *_columns(False, model=sa.Text, id=sa.Text, version=sa.Integer, rows=sa.Integer),
        *_columns(True, labels=sa.LargeBinary),
        *_columns(False, outputs=sa.LargeBinary, inputs=sa.LargeBinary),
        sa.PrimaryKeyConstraint("model", "id"),
        _of_version(),
    )
    op.create_index("ix_predictions_model", "predictions", ["model", "version", "id"])
    op.create_table(
        "shadow_totals",
        *_columns(False, model=sa.Text, version=sa.Integer, shadow=sa.Integer, difference=sa.Double),
        *_columns(False, rows=sa.BigInteger, agreed=sa.BigInteger, failed=sa.BigInteger, skipped=sa.BigInteger),
        sa.PrimaryKeyConstraint("model", "version", "shadow"),
        _of_version(),
    )
