"""A data set's cells in the database: a row for each part, and one for each column of a part."""

from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from app.base.errors import ServiceError
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.db.tables import ChunkRow, PartRow
from ml.base.messages import quote
from ml.table.storage.pieces import Part


def store(session: Session, dataset_id: str, parts: Iterable[Part]) -> None:
    connection, first_row = session.connection(), 0
    for part in parts:
        place = {"dataset": dataset_id, "first_row": first_row}
        connection.execute(insert(PartRow), place | {"rows": part.rows, "parquet": b"", "empty_rows": part.empty_rows})
        chunks = [place | {"position": position, "cells": cells} for position, cells in part.chunks.items()]
        connection.execute(insert(ChunkRow), chunks)
        first_row += part.rows


def parts(
    database: Database, dataset: Dataset, positions: Collection[int], start: int = 0, end: int | None = None
) -> Iterator[tuple[int, Part]]:
    """Those that hold these rows. Each has its own transaction, so no writer waits long."""
    while start < min(dataset.rows, end or dataset.rows):
        first_row, part = part_at(database, dataset, positions, start)
        yield first_row, part
        start = first_row + part.rows


def part_at(database: Database, dataset: Dataset, positions: Collection[int], row: int) -> tuple[int, Part]:
    """These columns of the part that holds the row, with its first row."""
    of_part = select(PartRow).filter_by(dataset=dataset.id).where(PartRow.first_row <= row)
    of_chunks = select(ChunkRow.position, ChunkRow.cells).filter_by(dataset=dataset.id)
    of_chunks = of_chunks.execution_options(mostly_bytes=True)
    if len(positions) < len(dataset.columns):
        of_chunks = of_chunks.where(ChunkRow.position.in_(sorted(positions)))
    with database.read() as session:
        part = session.scalar(of_part.order_by(PartRow.first_row.desc()).limit(1))
        if part is None:
            raise not_found(dataset.id)
        chunks = session.connection().execute(of_chunks.where(ChunkRow.first_row == part.first_row)).all()
    return part.first_row, Part(part.rows, {row.position: row.cells for row in chunks}, part.empty_rows, part.parquet)


def part_starts(database: Database, dataset: Dataset) -> list[int]:
    with database.read() as session:
        query = select(PartRow.first_row).filter_by(dataset=dataset.id).order_by(PartRow.first_row)
        if not (starts := list(session.scalars(query))):
            raise not_found(dataset.id)
    return starts


def empty_rows(database: Database, dataset: Dataset) -> Iterator[tuple[int, bytes]]:
    """Those of each part that had any, with its first row."""
    query = select(PartRow.first_row, PartRow.empty_rows).filter_by(dataset=dataset.id).order_by(PartRow.first_row)
    with database.read() as session:
        yield from ((row, packed) for row, packed in session.execute(query) if packed)


def stored_bytes(database: Database, dataset: Dataset, positions: Collection[int]) -> int:
    """What fetching these columns takes."""
    parquet = select(func.max(func.length(PartRow.parquet))).filter_by(dataset=dataset.id)
    chunks = select(func.sum(func.length(ChunkRow.cells))).filter_by(dataset=dataset.id)
    with database.read() as session:
        sizes = session.scalar(parquet), session.scalar(chunks.where(ChunkRow.position.in_(sorted(positions))))
    return sum(size or 0 for size in sizes)


def not_found(dataset_id: str) -> ServiceError:
    detail = (
        f"There is no data set {quote(dataset_id)}. Use the id that its upload returned; GET /v1/datasets lists them."
    )
    return ServiceError(404, "dataset_not_found", detail)
