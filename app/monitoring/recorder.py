"""Writes the prediction log and has it swept, off the path of the requests."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import insert, select, update
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from app.db.database import Database, mark_changed
from app.db.erasing import LOG_LOCK
from app.db.steps import TURN_SECONDS
from app.db.tables import ModelRow, PredictionRow, VersionRow
from app.monitoring.backlog import Backlog
from app.monitoring.bundles import Source, Stored, belonging_together, merged
from app.monitoring.filling import Places, fill
from app.monitoring.metrics import Meters
from app.monitoring.sweeper import Sweeper
from ml.base.arrays import Floats

_ENTRIES_AT_ONCE = 2000


class _ShadowAnswer(NamedTuple):
    shadow: int
    id: str
    outputs: Floats


def arrays_of(matrix: Floats, outputs: Floats, row_ids: bytes | None) -> dict[str, Any]:
    """Those of a new entry."""
    return {"inputs": matrix.tobytes(), "outputs": outputs.tobytes(), "row_ids": row_ids}


def store(session: Session, model: str, entries: list[Stored]) -> int:
    """Returns how many were stored, which those of a deleted version are not."""
    wanted = select(VersionRow.number).filter_by(model=model).where(VersionRow.number.in_({e.version for e in entries}))
    versions = set(session.scalars(wanted.with_for_update(read=True, key_share=True)))
    entries = [entry for entry in entries if entry.version in versions]
    if bundles := [merged(parts) for parts in belonging_together((entry, entry.size) for entry in entries)]:
        session.connection().execute(insert(PredictionRow), [one._asdict() | {"model": model} for one in bundles])
    return len(entries)


class Recorder:
    """A shadow's answer waits in the same queue as its entry, and so is never written before that."""

    def __init__(self, database: Database, meters: Meters, capacity: int) -> None:
        self._database, self._meters = database, meters
        self.backlog = Backlog[tuple[str, Stored | _ShadowAnswer]](capacity, self._work)
        self._sweeper = Sweeper(database)

    def record(
        self, model: str, prediction_id: str, source: Source, matrix: Floats, outputs: Floats, row_ids: bytes | None
    ) -> None:
        size = matrix.nbytes + outputs.nbytes + len(row_ids or b"")
        # Asked first, since copying a batch that will be dropped could take long.
        if self.backlog.has_room(size):
            entry = Stored(prediction_id, *source, len(matrix), **arrays_of(matrix, outputs, row_ids))
            if self.backlog.offer((model, entry), size):
                return
        self._meters.dropped.labels(model, "buffer_full").inc()

    def record_shadow(self, model: str, prediction_id: str, shadow: int, outputs: Floats) -> None:
        self.backlog.offer((model, _ShadowAnswer(shadow, prediction_id, outputs)), outputs.nbytes)

    def note_call_by_position(self, name: str) -> None:
        with suppress(DatabaseError), self._database.write() as session:
            session.execute(update(ModelRow).filter_by(name=name).values(called_by_position=True))
            mark_changed(session, name)

    def _work(self, waiting: Iterator[tuple[str, Stored | _ShadowAnswer]]) -> None:
        started = time.monotonic()
        try:
            while items := list(islice(waiting, _ENTRIES_AT_ONCE)):
                self._write([(model, item) for model, item in items if isinstance(item, Stored)])
                self._add_answers((model, item) for model, item in items if isinstance(item, _ShadowAnswer))
        finally:
            # An entry is quicker to delete than to write, so with as much time the sweep keeps up with any load.
            self._sweeper.work(max(time.monotonic() - started, TURN_SECONDS))

    def _write(self, entries: list[tuple[str, Stored]]) -> None:
        if not entries:
            return
        by_model = defaultdict[str, list[Stored]](list)
        for model, entry in entries:
            by_model[model].append(entry)
        try:
            with self._database.write(lock=entries[0][1].id) as session:
                counts = {model: store(session, model, own) for model, own in by_model.items()}
        except Exception:
            for model, own in by_model.items():
                self._meters.dropped.labels(model, "write_failed").inc(len(own))
            raise
        for model, count in counts.items():
            if count:
                self._meters.logged.labels(model).inc(count)

    def _add_answers(self, answers: Iterable[tuple[str, _ShadowAnswer]]) -> None:
        by_shadow = defaultdict[tuple[str, int], list[_ShadowAnswer]](list)
        for model, answer in answers:
            by_shadow[model, answer.shadow].append(answer)
        for (model, _), own in by_shadow.items():
            places = Places.joined([Places.of_entry(answer.id, np.arange(len(answer.outputs))) for answer in own])
            with self._database.write(LOG_LOCK) as session:
                fill(session, model, "shadow_outputs", places, np.vstack([answer.outputs for answer in own]))
