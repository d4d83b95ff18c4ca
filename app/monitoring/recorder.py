"""Writes the prediction log and has it swept, off the path of the requests."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from sqlalchemy import insert, select, tuple_, update
from sqlalchemy.exc import DatabaseError

from app.db.database import Database, mark_changed
from app.db.steps import TURN_SECONDS
from app.db.tables import ModelRow, PredictionRow, VersionRow
from app.monitoring.backlog import Backlog
from app.monitoring.metrics import Meters
from app.monitoring.sweeper import Sweeper
from app.registry.loading import Loaded
from ml.base.arrays import Floats

_ENTRIES_AT_ONCE = 2000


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
        self._sweeper = Sweeper(database)

    def record(self, loaded: Loaded, prediction_id: str, matrix: Floats, outputs: Floats) -> None:
        size = matrix.nbytes + outputs.nbytes
        # Asked first, since copying a batch that will be dropped could take long.
        if self.backlog.has_room(size):
            entry = _Entry(loaded.name, loaded.version, prediction_id, len(matrix), matrix.tobytes(), outputs.tobytes())
            if self.backlog.offer(entry, size):
                return
        self._meters.dropped.labels(loaded.name, "buffer_full").inc()

    def note_call_by_position(self, name: str) -> None:
        with suppress(DatabaseError), self._database.write() as session:
            session.execute(update(ModelRow).filter_by(name=name).values(called_by_position=True))
            mark_changed(session, name)

    def _work(self, waiting: Iterator[_Entry]) -> None:
        started = time.monotonic()
        try:
            while entries := list(islice(waiting, _ENTRIES_AT_ONCE)):
                self._write(entries)
        finally:
            # An entry is quicker to delete than to write, so with as much time the sweep keeps up with any load.
            self._sweeper.work(max(time.monotonic() - started, TURN_SECONDS))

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
