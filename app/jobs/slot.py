"""A place for one job at a time: a child process that is kept warm, and the watch over it."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from app.base.errors import problem
from app.base.logs import log, log_failure
from app.base.settings import Settings
from app.jobs.attempts import Attempt
from app.jobs.memory_guard import MemoryGuard
from app.jobs.process import JobProcess

POLL_SECONDS = 0.1


def persist(step: Callable[[], object], stopping: threading.Event) -> None:
    """Repeat a step until it works, so that a full disk or an absent database only delays the jobs."""
    while True:
        try:
            step()
            return
        except Exception as error:
            log_failure("runner_failure", error)
            if stopping.wait(1.0):
                return


class Slot:
    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self._job_seconds, self._memory_limit = settings.job_seconds, settings.job_memory_bytes
        self._stopping = stopping
        self._process: JobProcess | None = None

    def prepare(self) -> bool:
        """Whether there is a free process now. One that is not free after its job is not used again."""
        if self._process and self._process.free and not self._process.death:
            return not self._stopping.is_set()
        self.close()
        if self._stopping.is_set():
            return False
        self._process = process = JobProcess()
        while not (process.free or process.death or self._stopping.is_set()):
            process.wait(POLL_SECONDS)
        if process.death:
            log("job_process_failed_to_start", logging.ERROR, cause=process.death)
            self._stopping.wait(1.0)
        return process.free

    def run(self, attempt: Attempt) -> None:
        """Returns when the attempt is over."""
        assert self._process
        log("job_started", job=attempt.job_id, attempt=attempt.number, job_pid=self._process.pid)
        deadline = time.monotonic() + self._job_seconds
        with MemoryGuard(self._process, self._memory_limit) as guard:
            self._process.start(attempt)
            persist(partial(self._watch, self._process, guard, attempt, deadline), self._stopping)
        if guard.verdict or not self._process.free:
            self.close()

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def _watch(self, process: JobProcess, guard: MemoryGuard, attempt: Attempt, deadline: float) -> None:
        while not (process.free or process.death):
            if self._stopping.is_set():
                process.kill()
                attempt.interrupt(None)
                return
            if time.monotonic() > deadline:
                process.kill()
                detail = (
                    f"The job ran past its limit of {self._job_seconds:g} seconds. "
                    "Use fewer rows or a simpler model, or raise MELONSERVE_JOB_SECONDS."
                )
                attempt.fail(problem(422, "time_limit", detail))
                return
            process.wait(min(POLL_SECONDS, deadline - time.monotonic()))
            if not process.free and not attempt.is_current():
                # It may only be between its last commit and saying so.
                process.wait(0.5)
                return
        if guard.verdict:
            log("job_out_of_memory", logging.WARNING, job=attempt.job_id)
            attempt.fail(guard.verdict)
        elif attempt.is_current():
            log("job_interrupted", logging.WARNING, job=attempt.job_id, cause=process.death)
            attempt.interrupt(process.death or "it could not store its outcome")
