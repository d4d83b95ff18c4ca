"""On SQLite, the server runs the queued jobs itself. Of all the processes on the database, one leads."""

import fcntl
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

from app.base.settings import Settings
from app.db.database import Database
from app.jobs.attempts import claim_next, recover_orphans
from app.jobs.slot import POLL_SECONDS, Slot, persist

# A job that this process is sent wakes the runner, so a lone web worker need seldom look for others.
_LONE_POLL_SECONDS = 0.5


def trouble_file(database: Database) -> Path:
    """Is there while the job process fails to start, so that every worker's readiness can say so."""
    return database.beside("job-failure")


class Runner:
    def __init__(
        self, database: Database, settings: Settings, queued: threading.Event, stopping: threading.Event
    ) -> None:
        self._database, self._settings = database, settings
        self._queued, self._stopping = queued, stopping
        self._leader = threading.Thread(target=self._lead, name="runner", daemon=True)

    def start(self) -> None:
        self._leader.start()

    def stop(self) -> None:
        """Running jobs go back into the queue."""
        self._stopping.set()
        self._queued.set()
        self._leader.join()

    def _lead(self) -> None:
        if self._database.shared:
            return
        # The system frees the lock when its holder dies, so whoever gets it knows that running jobs are orphans.
        with self._database.beside("runner-lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if self._stopping.wait(0.5):
                        return
            persist(partial(recover_orphans, self._database), self._stopping)
            slots = [threading.Thread(target=self._keep_slot, daemon=True) for _ in range(self._settings.job_processes)]
            for slot in slots:
                slot.start()
            for slot in slots:
                slot.join()

    def _keep_slot(self) -> None:
        with closing(Slot(self._settings, self._stopping)) as slot:
            while not self._stopping.is_set():
                persist(partial(self._serve_one, slot), self._stopping)

    def _serve_one(self, slot: Slot) -> None:
        if not slot.prepare():
            if not self._stopping.is_set():
                trouble_file(self._database).touch()
            return
        trouble_file(self._database).unlink(missing_ok=True)
        self._queued.clear()
        if attempt := claim_next(self._database):
            slot.run(attempt)
        else:
            self._queued.wait(POLL_SECONDS if self._settings.workers > 1 else _LONE_POLL_SECONDS)
