"""A scoring job's rows on their way into the prediction log."""

from typing import IO, Any

import polars as pl
from sqlalchemy.orm import Session

from app.monitoring.bundles import BUNDLE_BYTES, Source, Stored
from app.monitoring.prediction_ids import is_sampled, twin_of
from app.monitoring.recorder import arrays_of, store
from app.scoring.schemas import LogPlan
from ml.base.arrays import Floats
from ml.base.threads import spans
from ml.table.batches.row_ids import pack_ids


class LoggedRows:
    """They wait in the job's own nameless file, so that they are logged with its result or not at all."""

    def __init__(self, plan: LogPlan, version: int, spool: IO[bytes]) -> None:
        self._plan, self._source = plan, Source(version, None, plan.id_column)
        self.column, self._spool = plan.column, spool
        self._waiting: list[tuple[Stored, dict[str, int]]] = []

    def add(self, matrix: Floats, outputs: Floats, ids: pl.Series) -> None:
        for rows in spans(len(matrix), max(BUNDLE_BYTES // (matrix[:1].nbytes + outputs[:1].nbytes), 1)):
            if is_sampled(entry_id := twin_of(self._plan.moment), self._plan.sample):
                arrays = arrays_of(matrix[rows], outputs[rows], pack_ids(ids[rows].to_list()))
                sizes = {name: self._spool.write(array) for name, array in arrays.items()}
                self._waiting.append((Stored(entry_id, *self._source, rows.stop - rows.start), sizes))

    def store(self, session: Session, model: str) -> None:
        self._spool.seek(0)
        for entry, sizes in self._waiting:
            arrays: dict[str, Any] = {name: self._spool.read(size) for name, size in sizes.items()}
            store(session, model, [entry._replace(**arrays)])
