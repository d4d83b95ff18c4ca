"""Runs queued jobs in child processes that are kept warm. Of all the processes on a database, one leads."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from app.db.database import Database
from app.errors import problem
from app.jobs.attempts import Attempt, claim_next, recover_orphans
from app.jobs.process import JobProcess
from app.logs import log, log_failure
from app.settings import Settings

_POLL_SECONDS = 0.1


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
        # The system frees the lock when its holder dies, so whoever gets it knows that running jobs are orphans.
        with self._database.beside("runner-lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if self._stopping.wait(0.5):
                        return
            self._persist(partial(recover_orphans, self._database))
            slots = [threading.Thread(target=self._keep_slot, daemon=True) for _ in range(self._settings.job_processes)]
            for slot in slots:
                slot.start()
            for slot in slots:
                slot.join()

    def _persist(self, step: Callable[[], object]) -> None:
        """Repeat a step until it works, so that a full disk or a busy database only delays the jobs."""
        while True:
            try:
                step()
                return
            except Exception as error:
                log_failure("runner_failure", error)
                if self._stopping.wait(1.0):
                    return

    def _keep_slot(self) -> None:
        while not self._stopping.is_set():
            self._persist(self._use_one_process)

    def _use_one_process(self) -> None:
        process = JobProcess()
        try:
            while not (process.free or process.death or self._stopping.is_set()):
                process.wait(_POLL_SECONDS)
            if process.death:
                log("job_process_failed_to_start", logging.ERROR, cause=process.death)
                trouble_file(self._database).touch()
                self._stopping.wait(1.0)
            elif process.free:
                trouble_file(self._database).unlink(missing_ok=True)
            while process.free and not process.death and not self._stopping.is_set():
                self._queued.clear()
                if attempt := claim_next(self._database):
                    log("job_started", job=attempt.job_id, attempt=attempt.number, job_pid=process.pid)
                    process.start(attempt)
                    self._persist(partial(self._watch, process, attempt, time.monotonic() + self._settings.job_seconds))
                else:
                    self._queued.wait(_POLL_SECONDS)
        finally:
            process.kill()

    def _watch(self, process: JobProcess, attempt: Attempt, deadline: float) -> None:
        """Return when the attempt is over. A process that is not free by then is not used again."""
        while not (process.free or process.death):
            if self._stopping.is_set():
                process.kill()
                attempt.interrupt(None)
                return
            if time.monotonic() > deadline:
                process.kill()
                detail = (
                    f"The job ran past its limit of {self._settings.job_seconds:g} seconds. "
                    "Use fewer rows or a simpler model, or raise MELONSERVE_JOB_SECONDS."
                )
                attempt.fail(problem(422, "time_limit", detail))
                return
            process.wait(min(_POLL_SECONDS, deadline - time.monotonic()))
            if not process.free and not attempt.is_current():
                # It may only be between its last commit and saying so.
                process.wait(0.5)
                return
        if attempt.is_current():
            log("job_interrupted", logging.WARNING, job=attempt.job_id, cause=process.death)
            attempt.interrupt(process.death or "it could not store its outcome")
