"""Data sets, the registry and jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def upgrade() -> None:
    generation = op.create_table(
        "generation", *_required(id=sa.Integer, value=sa.Integer), sa.PrimaryKeyConstraint("id")
    )
    op.bulk_insert(generation, [{"id": 1, "value": 0}])
    op.create_table(
        "datasets",
        *_required(sequence=sa.Integer, id=sa.Text),
        *_optional(name=sa.Text),
        *_required(sha256=sa.Text, rows=sa.Integer, created_at=sa.DateTime, created_by=sa.Text),
        *_required(read_options=sa.JSON, warnings=sa.JSON, columns=sa.JSON),
        sa.PrimaryKeyConstraint("sequence"),
        sa.UniqueConstraint("id"),
    )
    op.create_table(
        "dataset_parts",
        *_required(dataset=sa.Text, first_row=sa.Integer, rows=sa.Integer, parquet=sa.LargeBinary),
        sa.PrimaryKeyConstraint("dataset", "first_row"),
        sa.ForeignKeyConstraint(["dataset"], ["datasets.id"], ondelete="CASCADE"),
    )
    op.create_table("models", *_required(name=sa.Text, last_version=sa.Integer), sa.PrimaryKeyConstraint("name"))
    op.create_table(
        "versions",
        *_required(model=sa.Text, number=sa.Integer),
        *_optional(job=sa.Text),
        *_required(created_at=sa.DateTime, created_by=sa.Text, record=sa.JSON, model_json=sa.Text),
        sa.PrimaryKeyConstraint("model", "number"),
        sa.ForeignKeyConstraint(["model"], ["models.name"]),
    )
    op.create_table(
        "version_sources",
        *_required(model=sa.Text, version=sa.Integer, dataset=sa.Text),
        sa.PrimaryKeyConstraint("model", "version", "dataset"),
        sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"], ondelete="CASCADE"),
    )
    op.create_index("ix_version_sources_dataset", "version_sources", ["dataset"])
    op.create_table(
        "aliases",
        *_required(model=sa.Text, name=sa.Text, version=sa.Integer),
        sa.PrimaryKeyConstraint("model", "name"),
        sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"]),
    )
    op.create_table(
        "jobs",
        *_required(sequence=sa.Integer, id=sa.Text, kind=sa.Text, status=sa.Text, progress=sa.Double),
        *_required(attempt=sa.Integer, interruptions=sa.Integer, model=sa.Text),
        *_optional(version=sa.Integer),
        *_required(dataset=sa.Text, fingerprint=sa.Text, created_at=sa.DateTime, created_by=sa.Text),
        *_optional(started_at=sa.DateTime, finished_at=sa.DateTime),
        *_required(request=sa.JSON, warnings=sa.JSON),
        *_optional(error=sa.JSON, result=sa.JSON, file=sa.JSON),
        sa.PrimaryKeyConstraint("sequence"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("ix_jobs_status", "jobs", ["status"])
    op.create_table(
        "result_parts",
        *_required(job=sa.Text, position=sa.Integer, parquet=sa.LargeBinary),
        sa.PrimaryKeyConstraint("job", "position"),
        sa.ForeignKeyConstraint(["job"], ["jobs.id"], ondelete="CASCADE"),
    )
