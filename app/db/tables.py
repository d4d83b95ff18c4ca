"""The tables. Alembic creates them; a test holds the two in step."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    event,
    exists,
    false,
    func,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, ORMExecuteState, Session, mapped_column, with_loader_criteria


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so times are stored as UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(referred_table_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        datetime: UtcTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


def _of_a_version() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"], ondelete="CASCADE")


class GenerationRow(Base):
    """One counter, raised by every change that could make a worker's cache stale."""

    __tablename__ = "generation"
    id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[int]


class DatasetRow(Base):
    __tablename__ = "datasets"
    sequence: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str | None]
    sha256: Mapped[str]
    rows: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    # The id of the key, since names are not unique.
    owner: Mapped[str] = mapped_column(server_default="admin")
    read_options: Mapped[dict[str, Any]]
    warnings: Mapped[list[Any]]
    columns: Mapped[list[Any]]


class PartRow(Base):
    """Some of a data set's rows. Their cells are in chunks, or in `parquet` if schema 0003 or earlier stored them."""

    __tablename__ = "dataset_parts"
    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    first_row: Mapped[int] = mapped_column(primary_key=True)
    rows: Mapped[int]
    parquet: Mapped[bytes]
    empty_rows: Mapped[bytes | None]


class ChunkRow(Base):
    """One column of a part, as `ml.table.storage.packing` packs it."""

    __tablename__ = "dataset_chunks"
    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    first_row: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    cells: Mapped[bytes]


class ModelRow(Base):
    """Outlives its versions, so that a name never reuses a number."""

    __tablename__ = "models"
    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    # That of its last change.
    generation: Mapped[int] = mapped_column(server_default="0")
    # 0 while the log is off.
    log_sample: Mapped[float] = mapped_column(server_default="0")
    log_sample_when_on: Mapped[float] = mapped_column(server_default="1")
    log_retention_days: Mapped[float] = mapped_column(server_default="30")
    log_id_column: Mapped[str | None]
    # The id up to which the log's small bundles have been merged.
    log_merged_to: Mapped[str | None]
    # Whether anyone has sent it rows without names, which makes the order of its features matter.
    called_by_position: Mapped[bool] = mapped_column(server_default=false())


class DescriptionRow(Base):
    """What people have said of a version, or with the number 0 of its model."""

    __tablename__ = "descriptions"
    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    description: Mapped[str | None]
    tags: Mapped[list[Any]]


class VersionRow(Base):
    __tablename__ = "versions"
    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    job: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    record: Mapped[dict[str, Any]]
    # Last, so that reading the other columns never pages through it.
    model_json: Mapped[str] = mapped_column(deferred=True)


class DeletedVersionRow(Base):
    """Hides a version from every query of a session, until its log entries have been erased and its row can go."""

    __tablename__ = "deleted_versions"
    __table_args__ = (_of_a_version(),)
    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)


_WITHOUT_DELETED_VERSIONS = with_loader_criteria(
    VersionRow,
    ~exists()
    .where(DeletedVersionRow.model == VersionRow.model, DeletedVersionRow.version == VersionRow.number)
    .correlate(VersionRow),
)


@event.listens_for(Session, "do_orm_execute")
def _hide_deleted_versions(query: ORMExecuteState) -> None:
    if query.is_select:
        query.statement = query.statement.options(_WITHOUT_DELETED_VERSIONS)


class SourceRow(Base):
    """A data set that a version learned from or was pruned on. The data set may since have been deleted by force."""

    __tablename__ = "version_sources"
    __table_args__ = (_of_a_version(),)
    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    dataset: Mapped[str] = mapped_column(primary_key=True, index=True)


class AliasRow(Base):
    __tablename__ = "aliases"
    __table_args__ = (ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"]),)
    model: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    canary_version: Mapped[int | None]
    canary_share: Mapped[float | None]
    shadow_version: Mapped[int | None]


class MoveRow(Base):
    """A change to an alias, and the state that it left. `back` is the move whose version a rollback returns to."""

    __tablename__ = "alias_moves"
    __table_args__ = (Index(None, "model", "alias", "sequence"),)
    sequence: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str]
    alias: Mapped[str]
    action: Mapped[str]
    version: Mapped[int | None]
    previous_version: Mapped[int | None]
    canary_version: Mapped[int | None]
    canary_share: Mapped[float | None]
    shadow_version: Mapped[int | None]
    forced: Mapped[bool] = mapped_column(default=False)
    back: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    key_id: Mapped[str | None]
    idempotency_key: Mapped[str | None]


class KeyRow(Base):
    """A revoked key keeps its row, so that a restore cannot bring it back."""

    __tablename__ = "keys"
    sequence: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    scope: Mapped[str]
    models: Mapped[list[Any] | None]
    sha256: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    revoked_at: Mapped[datetime | None]


class PredictionRow(Base):
    """A bundle of logged requests, as `app.monitoring.bundles` lays it out. Ids are in the order of time."""

    __tablename__ = "predictions"
    __table_args__ = (
        _of_a_version(),
        Index(None, "model", "version", "id"),
        Index("ix_predictions_first_id", "model", "first_id", "id"),
    )
    model: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    rows: Mapped[int]
    labels: Mapped[bytes | None]
    outputs: Mapped[bytes]
    inputs: Mapped[bytes]
    first_id: Mapped[str | None]
    shadow: Mapped[int | None]
    id_column: Mapped[str | None]
    entries: Mapped[bytes | None]
    row_ids: Mapped[bytes | None]
    shadow_outputs: Mapped[bytes | None]


# Roughly: the other arrays are small beside these two.
BUNDLE_SIZE = func.length(PredictionRow.inputs) + func.length(PredictionRow.outputs)


class ShadowRow(Base):
    """How a shadow's answers have compared with those of the version that callers got."""

    __tablename__ = "shadow_totals"
    __table_args__ = (_of_a_version(),)
    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    shadow: Mapped[int] = mapped_column(primary_key=True)
    rows: Mapped[int] = mapped_column(BigInteger)
    agreed: Mapped[int] = mapped_column(BigInteger)
    difference: Mapped[float]
    failed: Mapped[int] = mapped_column(BigInteger)
    skipped: Mapped[int] = mapped_column(BigInteger)


class JobRow(Base):
    """`attempt` is the token of the run that may publish; `interruptions` counts the runs that died."""

    __tablename__ = "jobs"
    sequence: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    # For a share of a job, that job. Callers never see shares.
    parent: Mapped[str | None] = mapped_column(index=True)
    status: Mapped[str] = mapped_column(index=True, default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    attempt: Mapped[int] = mapped_column(default=0)
    interruptions: Mapped[int] = mapped_column(default=0)
    model: Mapped[str]
    version: Mapped[int | None]
    dataset: Mapped[str]
    fingerprint: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    owner: Mapped[str] = mapped_column(server_default="admin")
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    request: Mapped[dict[str, Any]]
    warnings: Mapped[list[Any]]
    error: Mapped[dict[str, Any] | None]
    result: Mapped[dict[str, Any] | None]
    # What it takes to put a result that is a table together from its parts.
    file: Mapped[dict[str, Any] | None]


class ResultPartRow(Base):
    """A piece of a job's result that is a table."""

    __tablename__ = "result_parts"
    job: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    parquet: Mapped[bytes]
