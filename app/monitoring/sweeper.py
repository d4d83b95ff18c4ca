"""Tends the logs: it deletes entries past their retention and deleted versions with theirs, and merges the rest."""

import fcntl
import time

from sqlalchemy import select

from app.db.database import Database
from app.db.erasing import erase_oldest, erase_versions
from app.db.steps import Steps, advance
from app.db.tables import ModelRow, PredictionRow
from app.monitoring.merging import merge_logs
from app.monitoring.prediction_ids import first_id_within

_SECONDS_BETWEEN_SWEEPS = 5
_MERGES_IN_A_ROW = 10


class Sweeper:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sweep: Steps = iter(())
        self._next_sweep = 0.0

    def work(self, seconds: float) -> None:
        """Go on with the sweep for so long, or begin the next if it is due."""
        if advance(self._sweep, seconds):
            self._next_sweep = time.monotonic() + _SECONDS_BETWEEN_SWEEPS
        elif time.monotonic() > self._next_sweep and not self._database.is_unreachable():
            self._sweep = _sweep(self._database)
            self._next_sweep = time.monotonic() + _SECONDS_BETWEEN_SWEEPS


def _sweep(database: Database) -> Steps:
    # One process on a machine is enough. More would leave other writers no turn.
    with database.beside("sweep-lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        yield from _erase(database)
        for step, _ in enumerate(merge_logs(database), 1):
            yield
            # Merging a long log takes minutes, and what must be deleted does not wait for that.
            if step % _MERGES_IN_A_ROW == 0:
                yield from _erase(database)


def _erase(database: Database) -> Steps:
    yield from erase_versions(database)
    yield from _erase_expired(database)
    yield from database.shrinking()


def _erase_expired(database: Database) -> Steps:
    oldest = select(PredictionRow.id).where(PredictionRow.model == ModelRow.name).order_by(PredictionRow.id).limit(1)
    with database.read() as session:
        models = session.execute(select(ModelRow.name, ModelRow.log_retention_days, oldest.scalar_subquery())).all()
    for name, days, oldest_id in models:
        first_kept = first_id_within(days)
        if oldest_id and oldest_id < first_kept:
            # It stops as soon as someone changes the retention.
            unchanged = select(ModelRow.name).filter_by(name=name, log_retention_days=days).scalar_subquery()
            while erase_oldest(database, PredictionRow.model == unchanged, before=first_kept):
                yield
