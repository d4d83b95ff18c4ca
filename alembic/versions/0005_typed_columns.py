"""A data set's cells by column, and where its file had empty rows. Those that are stored stay as they are."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "dataset_chunks",
        sa.Column("dataset", sa.Text, nullable=False),
        sa.Column("first_row", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("cells", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("dataset", "first_row", "position"),
        sa.ForeignKeyConstraint(["dataset"], ["datasets.id"], ondelete="CASCADE"),
    )
    op.add_column("dataset_parts", sa.Column("empty_rows", sa.LargeBinary))
    if op.get_bind().dialect.name == "postgresql":
        # Its own compression is slow, and gains little on packed numbers.
        op.execute("ALTER TABLE dataset_chunks ALTER COLUMN cells SET STORAGE EXTERNAL")
