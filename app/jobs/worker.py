"""`melonserve worker`: takes jobs from Procrastinate, and runs them as the server does on SQLite."""

import asyncio
import logging
import queue
import signal
import threading
from contextlib import ExitStack, closing, suppress

from procrastinate import App, PsycopgConnector
from procrastinate.jobs import Status

from app.db.postgres import Postgres
from app.jobs.attempts import claim
from app.jobs.queue import HEARTBEAT_SECONDS, SILENT_SECONDS, TASK, enqueue_stranded
from app.jobs.slot import Slot
from app.logs import log, log_failure
from app.settings import Settings

_RESCUE_SECONDS = 2


class Worker:
    def __init__(self, database: Postgres, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._stopping = threading.Event()
        self._slots = queue.SimpleQueue[Slot]()

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())
        # Its warnings about an absent database come many times a second.
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
        with ExitStack() as stack:
            for _ in range(self._settings.job_processes):
                slot = stack.enter_context(closing(Slot(self._settings.job_seconds, self._stopping)))
                # A worker shows itself only once it can work.
                while not (slot.prepare() or self._stopping.is_set()):
                    pass
                self._slots.put(slot)
            while not self._stopping.is_set():
                try:
                    asyncio.run(self._serve())
                except Exception as error:
                    # Procrastinate gives up on a database that stays away.
                    log_failure("worker_failure", error)
                    self._stopping.wait(1.0)

    async def _serve(self) -> None:
        # A short timeout, since the pool's pauses between attempts to reconnect grow without end.
        app = App(
            connector=PsycopgConnector(
                conninfo=self._database.conninfo, min_size=1, max_size=3, timeout=10, reconnect_timeout=5
            )
        )
        app.task(name=TASK)(self._run_job)
        async with app.open_async():
            working = asyncio.create_task(
                app.run_worker_async(
                    concurrency=self._settings.job_processes,
                    delete_jobs="always",
                    fetch_job_polling_interval=1,
                    install_signal_handlers=False,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    stalled_worker_timeout=SILENT_SECONDS,
                )
            )
            rescuing = asyncio.create_task(self._rescue(app))
            log("worker_ready", database=self._database.name)
            while not (working.done() or self._stopping.is_set()):
                await asyncio.wait([working], timeout=0.1)
            rescuing.cancel()
            working.cancel()
            with suppress(asyncio.CancelledError):
                await working

    def _run_job(self, job_id: str) -> None:
        slot = self._slots.get()
        try:
            if slot.prepare() and (attempt := claim(self._database, job_id)):
                slot.run(attempt)
        finally:
            self._slots.put(slot)

    async def _rescue(self, app: App) -> None:
        """A silent worker's task is dropped and made anew. If it were retried, that worker could still finish it."""
        while True:
            try:
                for task in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=SILENT_SECONDS):
                    await app.job_manager.finish_job(task, Status.FAILED, delete_job=True)
                await asyncio.to_thread(enqueue_stranded, self._database)
            except Exception as error:
                log_failure("rescue_failure", error)
            await asyncio.sleep(_RESCUE_SECONDS)
