"""Storing and reading data sets."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import IO, NamedTuple

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.base.ids import derived_id
from app.base.paging import Paging
from app.datasets import storage
from app.datasets.schemas import Dataset, DatasetPage, UploadOptions
from app.db.database import Database
from app.db.tables import DatasetRow, JobRow, SourceRow
from ml.base.arrays import Floats, Ints
from ml.base.messages import advise, quote_some
from ml.base.threads import ahead
from ml.features.gaps import Gaps
from ml.features.schema import Feature
from ml.models.model import Model
from ml.models.profiles import sample_of
from ml.table.batches.binding import bind, match_names
from ml.table.cells.columns import Reading, Table
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.pieces import Slice

_MOST_CELLS_SHOWN = 1_000_000
_PROBABILITIES_AT_ONCE = 4_000_000


class Upload(NamedTuple):
    file: IO[bytes]
    sha256: str
    name: str | None = None


def create(database: Database, upload: Upload, options: UploadOptions, limits: ReadLimits, caller: Caller) -> Dataset:
    from ml.table.storage.ingest import ingest  # Loads polars, which a worker that only predicts never needs.

    dataset_id = derived_id("ds", caller.id, upload.sha256, options.model_dump(exclude_defaults=True))
    with database.read() as session:
        if known := _find(session, dataset_id):
            return Dataset.model_validate(known)
    read = ingest(upload.file, ReadOptions(**options.model_dump(exclude={"name"})), limits)
    # Its room on the disk may be needed for the database.
    upload.file.close()
    with closing(read.parts), database.write(lock=dataset_id) as session:
        if known := _find(session, dataset_id):
            return Dataset.model_validate(known)
        row = DatasetRow(
            id=dataset_id,
            name=options.name or upload.name,
            sha256=upload.sha256,
            rows=read.parts.rows,
            created_by=caller.name,
            owner=caller.id,
            read_options=read.reading,
            warnings=read.notices,
            columns=[column.model_dump() for column in read.columns],
        )
        session.add(row)
        session.flush()
        storage.store(session, dataset_id, read.parts)
    return Dataset.model_validate(row)


def get(database: Database, dataset_id: str, caller: Caller) -> Dataset:
    with database.read() as session:
        return Dataset.model_validate(_require(session, dataset_id, caller))


def page(database: Database, paging: Paging, caller: Caller) -> DatasetPage:
    query = select(DatasetRow).filter_by(**caller.only_owner)
    with database.read() as session:
        rows, cursor = paging.fetch(session, query, DatasetRow.sequence, newest_first=True)
    return DatasetPage(items=[Dataset.model_validate(row) for row in rows], next=cursor)


def remove(database: Database, dataset_id: str, force: bool, caller: Caller) -> None:
    with database.freeing() as session:
        caller.require_ownership(_require(session, dataset_id, caller).owner)
        versions = session.execute(
            select(SourceRow.model, SourceRow.version).where(SourceRow.dataset == dataset_id)
        ).all()
        jobs = select(JobRow.id).where(
            JobRow.dataset == dataset_id, JobRow.parent.is_(None), JobRow.status.in_(("queued", "running"))
        )
        if caller.models is not None and {model for model, _ in versions} - caller.models:
            detail = "A model beyond this key's reach was trained on the data set. Ask an admin to delete it."
            raise ServiceError(403, "model_not_allowed", detail)
        users = [*(f"{model} version {number}" for model, number in versions), *session.scalars(jobs)]
        if users and not force:
            words = "With force=true it is deleted all the same: versions go on predicting, but cannot be reproduced."
            detail = f"The data set is used by {quote_some(users)}."
            raise ServiceError(409, "dataset_in_use", detail, advise(words, force=True))
        session.execute(delete(DatasetRow).where(DatasetRow.id == dataset_id))
    database.shrink()


def load(database: Database, dataset: Dataset, names: Iterable[str], like: Iterable[Reading] = ()) -> Table:
    """These columns, read as the upload inferred or, where given, `like` a model's or another data set's."""
    from ml.table.storage.parts import load_table

    wanted = set(names)
    positions = [column.position for column in dataset.columns if column.name in wanted]
    starts = storage.part_starts(database, dataset)
    parts = ahead(lambda start: storage.part_at(database, dataset, positions, start)[1], starts, len(starts) > 1)
    return load_table(parts, dataset.columns, wanted, like)


def matrices(
    database: Database,
    dataset: Dataset,
    model: Model,
    gaps: Gaps,
    keep: Sequence[str] = (),
    start: int = 0,
    end: int | None = None,
) -> Iterator[Slice]:
    """The rows as the model takes them, a few megabytes at a time."""
    from ml.table.storage.parts import encoded_slices

    own = {column.name: column for column in dataset.columns}
    matched = {column.name: column for column in aligned(dataset, model.inputs.names).columns}
    profiles, kept = [matched[name] for name in model.inputs.names], [own[name] for name in keep]
    step = _PROBABILITIES_AT_ONCE // (len(model.classes) or 1)
    delimiter = dataset.read_options.get("delimiter")
    for first_row, part in storage.parts(database, dataset, {one.position for one in (*profiles, *kept)}, start, end):
        yield from encoded_slices(part, first_row, profiles, model.inputs, kept, step, delimiter, gaps)


def written(database: Database, dataset: Dataset, name: str) -> Iterator[str | None]:
    """The cells of one column, as the file had them."""
    from ml.table.storage.parts import written_cells

    [position] = [column.position for column in dataset.columns if column.name == name]
    for _, part in storage.parts(database, dataset, [position]):
        yield from written_cells(part, position)


def matrix_of(database: Database, dataset: Dataset, model: Model, rows: Ints) -> Floats:
    """These rows, whose numbers are in order."""
    pieces = []
    for first, matrix, _ in matrices(database, dataset, model, Gaps(model.inputs)):
        inside = rows[(rows >= first) & (rows < first + len(matrix))]
        pieces.append(matrix[inside - first])
    return np.concatenate(pieces)


def profile_rows(database: Database, dataset: Dataset, model: Model) -> Floats:
    """The rows that a model's training profile is made from."""
    return matrix_of(database, dataset, model, sample_of(dataset.rows, len(model.inputs.names)))


def aligned(dataset: Dataset, names: Iterable[str], optional: Iterable[str] = ()) -> Dataset:
    """The data set with its columns spelt as these are, where they differ only in case or spaces.

    It is refused if it lacks one of `names`.
    """
    wanted, own = list(dict.fromkeys(names)), [column.name for column in dataset.columns]
    bind(wanted, own)
    places = match_names(list(dict.fromkeys([*wanted, *optional])), own)
    renamed = {place: name for name, place in places.items()}
    columns = [c.model_copy(update={"name": renamed.get(place, c.name)}) for place, c in enumerate(dataset.columns)]
    return dataset.model_copy(update={"columns": columns})


def show_rows(database: Database, dataset: Dataset, offset: int, limit: int) -> dict[str, object]:
    from ml.table.storage.parts import slice_table

    if min(limit, dataset.rows) * len(dataset.columns) > _MOST_CELLS_SHOWN:
        most = _MOST_CELLS_SHOWN // len(dataset.columns)
        detail = f"A page holds at most {most:,} rows of this width."
        raise ServiceError(422, "invalid_request", detail, advise("Lower limit.", limit=most))
    data: list[tuple[object, ...]] = []
    positions = [column.position for column in dataset.columns]
    for first_row, part in storage.parts(database, dataset, positions, offset, offset + limit):
        table = slice_table(part, dataset.columns, max(offset - first_row, 0), limit - len(data))
        columns = [Feature.of(column.as_categories()).cells(column.values) for column in table.values()]
        data += zip(*columns, strict=True)
    return {"columns": [column.name for column in dataset.columns], "data": data}


def _require(session: Session, dataset_id: str, caller: Caller) -> DatasetRow:
    if row := session.scalar(select(DatasetRow).filter_by(id=dataset_id, **caller.only_owner)):
        return row
    raise storage.not_found(dataset_id)


def _find(session: Session, dataset_id: str) -> DatasetRow | None:
    return session.scalar(select(DatasetRow).where(DatasetRow.id == dataset_id))
