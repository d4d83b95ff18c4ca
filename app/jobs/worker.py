"""`melonserve worker`: takes jobs from Procrastinate, and runs them as the server does on SQLite."""

import asyncio
import logging
import queue
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from procrastinate import App, PsycopgConnector

from app.base.logs import log, log_failure
from app.base.settings import Settings
from app.db.postgres import Postgres
from app.jobs.attempts import claim
from app.jobs.queue import HEARTBEAT_SECONDS, TASK, hand_over_stranded
from app.jobs.slot import Slot
from app.jobs.tasks import Tasks

_RESCUE_SECONDS = 2
# Striking a worker off gives its tasks away at once, even if only an outage kept it silent.
_STRIKE_OFF_SECONDS = 24 * 3600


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
                slot = stack.enter_context(closing(Slot(self._settings, self._stopping)))
                # A worker shows itself only once it can work.
                while not (slot.prepare() or self._stopping.is_set()):
                    pass
                self._slots.put(slot)
            while not self._stopping.is_set():
                try:
                    asyncio.run(self._serve())
                except Exception as error:
                    # The database was away when the worker tried to sign on or off.
                    log_failure("worker_failure", error)
                    self._stopping.wait(1.0)

    async def _serve(self) -> None:
        # Each job takes a thread, and the heartbeat, the rescue and name look-ups must never wait for one.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(self._settings.job_processes + 4))
        # A short timeout, since the pool's pauses between attempts to reconnect grow without end.
        connector = PsycopgConnector(
            kwargs=self._database.parameters, min_size=1, max_size=3, timeout=10, reconnect_timeout=5
        )
        app = App(connector=connector)
        app.job_manager = tasks = Tasks(connector, self._database)
        app.task(name=TASK)(self._run_job)
        async with app.open_async():
            working = asyncio.create_task(
                app.run_worker_async(
                    concurrency=self._settings.job_processes,
                    delete_jobs="always",
                    fetch_job_polling_interval=1,
                    install_signal_handlers=False,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    stalled_worker_timeout=_STRIKE_OFF_SECONDS,
                )
            )
            rescuing = asyncio.create_task(self._rescue(tasks))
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

    async def _rescue(self, tasks: Tasks) -> None:
        """Gives the jobs of silent workers to the others."""
        while True:
            try:
                await tasks.drop_those_of_silent_workers()
                await asyncio.to_thread(hand_over_stranded, self._database)
            except Exception as error:
                log_failure("rescue_failure", error)
            await asyncio.sleep(_RESCUE_SECONDS)
