"""Starting jobs, and waiting for them."""

import math
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from melonserve_client.errors import JobFailedError, MelonserveError, UnavailableError, WaitTimeoutError
from melonserve_client.files import Progress
from melonserve_client.results import Job
from melonserve_client.transport import Transport, path, stated

# A job survives a restart of the server, so the wait for it does too.
_OUTAGE_SECONDS = 60


class Jobs(Transport):
    def jobs(self, *, model: str | None = None, status: str | None = None) -> list[Job]:
        return list(map(Job, self._items(path("jobs"), model=model, status=status)))

    def job(self, job_id: str) -> Job:
        return Job(self._get(path("jobs", job_id)))

    def cancel(self, job: Job | str) -> Job:
        return Job(self._call("POST", path("jobs", _id_of(job), "cancel"), {}))

    def delete_job(self, job: Job | str) -> None:
        self._send("DELETE", path("jobs", _id_of(job)))

    def wait(self, job: Job | str, *, timeout: float | None = None, progress: Progress | None = None) -> Job:
        """The job, once it has succeeded."""
        job = self.job(job) if isinstance(job, str) else job
        heard = time.monotonic()
        deadline = heard + (math.inf if timeout is None else timeout)
        # The server holds each request open, but must answer within the client's own timeout.
        step = min(0.25 if progress else 20, (self._http.timeout.read or math.inf) / 2)
        while job.status in ("queued", "running"):
            if progress:
                progress(job.status, job.progress)
            left = max(deadline - time.monotonic(), 0)
            try:
                job, heard = Job(self._get(path("jobs", job.id), wait=min(step, left))), time.monotonic()
            except UnavailableError as error:
                if not self._retries or not left or time.monotonic() - heard > step + _OUTAGE_SECONDS:
                    raise UnavailableError(
                        error.code, f"Job {job.id} may go on. {error.detail}", error.status
                    ) from error
                time.sleep(min(1, left))
            if not left and job.status in ("queued", "running"):
                raise WaitTimeoutError("wait_timeout", f"Job {job.id} is still {job.status}. Wait again, or cancel it.")
        if job.error:
            raise JobFailedError.of(job.error)
        if job.status == "cancelled":
            raise JobFailedError("job_cancelled", f"Job {job.id} was cancelled.")
        return job

    def _submit(self, place: str, request: Mapping[str, Any], idempotency_key: str | None = None) -> Job:
        """The key makes every retry find the one job."""
        headers = {"Idempotency-Key": idempotency_key or secrets.token_hex(16)}
        return Job(self._call("POST", place, stated(request), headers))

    def _finish(self, job: Job, progress: Progress | None) -> Job:
        """Wait for a job that only this call knows of, so an interrupt must not leave it running."""
        try:
            return self.wait(job, progress=progress)
        except KeyboardInterrupt:
            with suppress(MelonserveError):
                self.cancel(job)
            raise


def _id_of(job: Job | str) -> str:
    return job if isinstance(job, str) else job.id
