"""Writes the prediction log, off the path of the requests."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import delete, insert, select, tuple_, update
from sqlalchemy.exc import DatabaseError

from app.db.database import Database, mark_changed
from app.db.tables import ModelRow, PredictionRow, VersionRow
from app.monitoring.backlog import Backlog
from app.monitoring.metrics import Meters
from app.monitoring.prediction_ids import first_id_within
from app.registry.cache import Loaded
from ml.arrays import Floats

_SWEEP_SECONDS = 30
_ROWS_SWEPT_AT_ONCE = 5000


class _Entry(NamedTuple):
    model: str
    version: int
    id: str
    rows: int
    inputs: bytes
    outputs: bytes


class Recorder:
    def __init__(self, database: Database, meters: Meters, capacity: int) -> None:
        self._database, self._meters = database, meters
        self.backlog = Backlog(capacity, self._work)

        self._next_sweep = 0.0

    def record(self, loaded: Loaded, prediction_id: str, matrix: Floats, outputs: Floats) -> None:
        entry = _Entry(loaded.name, loaded.version, prediction_id, len(matrix), matrix.tobytes(), outputs.tobytes())
        if not self.backlog.offer(entry, matrix.nbytes + outputs.nbytes):
            self._meters.dropped.labels(loaded.name, "buffer_full").inc()

    def note_call_by_position(self, name: str) -> None:
        with suppress(DatabaseError), self._database.write() as session:
            session.execute(update(ModelRow).filter_by(name=name).values(called_by_position=True))
            mark_changed(session, name)

    def _work(self, waiting: Iterator[_Entry]) -> None:
        if entries := list(waiting):
            self._write(entries)
        if time.monotonic() > self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            if sweep(self._database):
                self._next_sweep = 0.0

    def _write(self, entries: list[_Entry]) -> None:
        key = tuple_(VersionRow.model, VersionRow.number)
        try:
            with self._database.write(lock=entries[0].id) as session:
                wanted = select(VersionRow.model, VersionRow.number).where(key.in_({entry[:2] for entry in entries}))
                versions = set(map(tuple, session.execute(wanted.with_for_update(read=True, key_share=True))))
                if entries := [entry for entry in entries if entry[:2] in versions]:
                    session.connection().execute(insert(PredictionRow), [entry._asdict() for entry in entries])
        except Exception:
            for name, count in Counter(entry.model for entry in entries).items():
                self._meters.dropped.labels(name, "write_failed").inc(count)
            raise
        for name, count in Counter(entry.model for entry in entries).items():
            self._meters.logged.labels(name).inc(count)


def sweep(database: Database) -> bool:
    """Delete some of what is past its retention. Returns whether there was any."""
    with database.read() as session:
        logged = select(PredictionRow.id).where(PredictionRow.model == ModelRow.name).exists()
        expired = {}
        for name, days in session.execute(select(ModelRow.name, ModelRow.log_retention_days).where(logged)).all():
            old = select(PredictionRow.id).where(PredictionRow.model == name, PredictionRow.id < first_id_within(days))
            if ids := session.scalars(old.order_by(PredictionRow.id).limit(_ROWS_SWEPT_AT_ONCE)).all():
                expired[name] = ids[-1]
    for name, last in expired.items():
        with database.write(lock="sweep") as session:
            session.execute(delete(PredictionRow).where(PredictionRow.model == name, PredictionRow.id <= last))
        database.shrink()
    return bool(expired)
