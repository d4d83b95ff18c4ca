"""Which rows of a data set a version has learned from."""

from collections.abc import Iterable

import numpy as np

from app.auth.callers import ADMIN
from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs.loading import load_table
from ml.base.arrays import Flags
from ml.base.messages import Notice, notice
from ml.table.inference.overlap import rows_in


def rows_seen(
    database: Database, dataset: Dataset, sources: Iterable[str], used: set[str], notices: list[Notice]
) -> Flags:
    """Those that stand in any of these data sets. `used` are the features and the target."""
    seen = np.zeros(dataset.rows, bool)
    for source in dict.fromkeys(sources):
        found_there, certain = _rows_of(database, dataset, source, used)
        seen |= found_there
        if not certain:
            message = (
                f"The rows of {source} have too few different values to be recognised, so all count as new. "
                "Make sure that they are, or give both files an id column."
            )
            notices.append(notice("overlap_unknown", message))
    return seen


def _rows_of(database: Database, dataset: Dataset, source_id: str, used: set[str]) -> tuple[Flags, bool]:
    if source_id == dataset.id:
        return np.ones(dataset.rows, bool), True
    try:
        source = datasets.aligned(
            datasets.get(database, source_id, ADMIN), (), [column.name for column in dataset.columns]
        )
    except ServiceError:
        detail = (
            f"A version learned from {source_id}, which was deleted, so the rows that it has seen cannot be left out. "
            "Upload the same file with the same options again."
        )
        raise ServiceError(409, "source_deleted", detail) from None
    types = {column.name: column.type for column in dataset.columns}
    shared = [c for c in source.columns if c.name in types and (c.name in used or c.type == types[c.name])]
    names = [column.name for column in shared]
    # A column that is numbers in one file and text in the other is compared as text.
    like = [c if c.type == types[c.name] else c.model_copy(update={"type": "categorical"}) for c in shared]
    identifiers = [column.name for column in shared if column.identifier]
    return rows_in(load_table(database, dataset, names, like), load_table(database, source, names, like), identifiers)
