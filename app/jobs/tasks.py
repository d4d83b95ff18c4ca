"""A worker's dealings with Procrastinate's tables, made to outlast an outage.

Left alone, its heartbeat and its listener each end unnoticed at their first error, and a failed fetch ends both.
"""

import asyncio
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from procrastinate.connector import BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from sqlalchemy import text

from app.base.logs import log_failure
from app.db.database import Database
from app.jobs.queue import HEARTBEAT_SECONDS, SILENT_SECONDS

# After an outage every worker looks silent, so each is given the time for a few heartbeats.
_GRACE_SECONDS = 5 * HEARTBEAT_SECONDS
# It also brings back a worker that was struck off while it was silent.
_HEARTBEAT = text(
    "INSERT INTO procrastinate_workers (id) OVERRIDING SYSTEM VALUE VALUES (:id) "
    "ON CONFLICT (id) DO UPDATE SET last_heartbeat = now()"
)


class Tasks(JobManager):
    def __init__(self, connector: BaseConnector, database: Database) -> None:
        super().__init__(connector)
        self._database = database
        self._held: set[int | None] = set()
        # After a failed fetch or finish, the table may give this worker a task that it does not hold.
        self._in_doubt = False
        # The first and the last heartbeat since the last gap in them.
        self._first_beat = self._last_beat = -math.inf

    async def update_heartbeat(self, worker_id: int) -> None:
        try:
            # Not through Procrastinate's pool, which can take many seconds to notice that the database is back.
            await asyncio.to_thread(self._beat, worker_id)
        except Exception as error:
            log_failure("heartbeat_failure", error)

    async def listen_for_jobs(self, **options: Any) -> None:
        while True:
            # The heartbeat reports the outage.
            with suppress(Exception):
                await super().listen_for_jobs(**options)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        try:
            if self._in_doubt:
                self._in_doubt = False
                await self._drop_unheld(worker_id)
            task = await super().fetch_job(queues, worker_id)
        except ConnectorException as error:
            log_failure("fetch_failure", error)
            self._in_doubt = True
            return None
        if task:
            self._held.add(task.id)
        return task

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        try:
            await super().finish_job(job, status, delete_job)
        except ConnectorException:
            self._in_doubt = True
        finally:
            self._held.discard(job.id)

    async def drop_those_of_silent_workers(self) -> None:
        silent = await self.get_stalled_jobs(seconds_since_heartbeat=SILENT_SECONDS)
        if self._is_beating() and self._last_beat - self._first_beat >= _GRACE_SECONDS:
            for task in silent:
                await self._drop(task)

    async def _drop_unheld(self, worker_id: int) -> None:
        for task in await self.list_jobs_async(status=Status.DOING.value, worker_id=worker_id):
            if task.id not in self._held:
                await self._drop(task)

    async def _drop(self, task: Job) -> None:
        """If its job has not ended, that gets a new task. Were this one retried, its old worker could finish it."""
        await self.finish_job(task, Status.FAILED, delete_job=True)

    def _beat(self, worker_id: int) -> None:
        with self._database.writer.begin() as connection:
            connection.execute(_HEARTBEAT, {"id": worker_id})
        if not self._is_beating():
            self._first_beat = time.monotonic()
        self._last_beat = time.monotonic()

    def _is_beating(self) -> bool:
        return time.monotonic() - self._last_beat < _GRACE_SECONDS
