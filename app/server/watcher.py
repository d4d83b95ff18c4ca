"""Keeps the keys and the models that a web worker holds up to date, so that it can go on without the database."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from app.auth.service import Keys
from app.db.database import Database
from app.logs import log
from app.registry.cache import ModelCache

_POLL_SECONDS = 0.2


def watch(database: Database, keys: Keys, models: ModelCache, stopping: threading.Event) -> None:
    was_away = False

    def poll() -> None:
        nonlocal was_away
        with suppress(SQLAlchemyError):
            database.catch_up()
        if database.is_unreachable() != was_away:
            was_away = not was_away
            log("database_away" if was_away else "database_back", logging.WARNING)

    def repeat(step: Callable[[], None]) -> None:
        while not stopping.wait(_POLL_SECONDS):
            with suppress(SQLAlchemyError):
                step()

    database.catch_up()
    keys.refresh()
    # A thread for each, so that loading a large model delays no revocation.
    for step in (poll, keys.refresh, models.refresh):
        threading.Thread(target=repeat, args=(step,), daemon=True).start()
