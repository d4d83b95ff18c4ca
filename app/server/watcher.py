"""Keeps the keys and the models that a web worker holds up to date, so that it can go on without the database."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from app.auth.service import Keys
from app.base.logs import log
from app.db.database import Database
from app.monitoring.metrics import Meters
from app.registry.cache import ModelCache
from app.registry.census import take_census
from ml.base.allocator import return_freed_memory

_POLL_SECONDS = 0.2
_TIDY_SECONDS = 30


class Watcher:
    def __init__(self, database: Database, keys: Keys, models: ModelCache, meters: Meters) -> None:
        self._database, self._keys, self._models, self._meters = database, keys, models, meters
        self._was_away, self._census_stamp = False, b""
        self._stopped = threading.Event()

    def start(self) -> None:
        self._database.catch_up()
        self._keys.refresh()
        # A thread for each, so that loading a large model delays no revocation.
        for step in (self._poll, self._keys.refresh, self._models.refresh, self._forget_deleted):
            threading.Thread(target=self._repeat, args=(step, _POLL_SECONDS), daemon=True).start()
        threading.Thread(target=self._repeat, args=(_tidy_memory, _TIDY_SECONDS), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        while not self._stopped.wait(seconds):
            with suppress(SQLAlchemyError):
                step()

    def _poll(self) -> None:
        with suppress(SQLAlchemyError):
            self._database.catch_up()
        if self._database.is_unreachable() != self._was_away:
            self._was_away = not self._was_away
            log("database_away" if self._was_away else "database_back", logging.WARNING)

    def _forget_deleted(self) -> None:
        if (stamp := self._database.stamp()) != self._census_stamp:
            census = take_census(self._database)
            self._models.forget_deleted(census)
            self._meters.forget_deleted(census)
            self._census_stamp = stamp


def _tidy_memory() -> None:
    """The collector counts objects and not bytes, so it may never come for a few cycles that hold a great deal."""
    gc.collect()
    return_freed_memory()
