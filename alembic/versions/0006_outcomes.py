"""Log entries in bundles, with callers' ids and shadows' answers; descriptions and tags. Stored entries stay as is."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_OF_BUNDLES = {
    "first_id": sa.Text,
    "shadow": sa.Integer,
    "id_column": sa.Text,
    "entries": sa.LargeBinary,
    "row_ids": sa.LargeBinary,
    "shadow_outputs": sa.LargeBinary,
}


def upgrade() -> None:
    for name, kind in _OF_BUNDLES.items():
        op.add_column("predictions", sa.Column(name, kind))
    op.create_index("ix_predictions_first_id", "predictions", ["model", "first_id", "id"])
    for name in ("log_id_column", "log_merged_to"):
        op.add_column("models", sa.Column(name, sa.Text))
    op.create_table(
        "descriptions",
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("model", "version"),
        sa.ForeignKeyConstraint(["model"], ["models.name"]),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Its own compression is slow, and gains little on numbers.
        for name in ("outputs", "inputs", "entries", "shadow_outputs"):
            op.execute(f"ALTER TABLE predictions ALTER COLUMN {name} SET STORAGE EXTERNAL")
