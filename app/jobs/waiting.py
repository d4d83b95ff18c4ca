"""Holding a request open until its job ends."""

import asyncio
import time
from functools import partial
from typing import Annotated, Any

from fastapi import Header, Query, Response

from app.errors import problem
from app.jobs import service
from app.jobs.schemas import UNFINISHED, Job
from app.web.context import Context
from app.web.examples import IDEMPOTENCY_KEY, example
from app.web.responses import json_response, problem_response

Wait = Annotated[
    float, Query(ge=0, le=3600, description="The most seconds to wait for the job.", openapi_examples=example(60))
]
_key_header = partial(
    Header,
    alias="Idempotency-Key",
    min_length=1,
    max_length=255,
    description="Makes a retry of the same request return the same job. Each new request needs a new key.",
)
IdempotencyKey = Annotated[str | None, _key_header()]
ExampleIdempotencyKey = Annotated[str | None, _key_header(openapi_examples=example(IDEMPOTENCY_KEY))]
STILL_GOING: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "The job is still going."}}


async def wait_for(context: Context, job_id: str, seconds: float) -> Job:
    started = time.monotonic()
    while True:
        job = await asyncio.to_thread(service.get, context.database, job_id)
        waited = time.monotonic() - started
        if job.status not in UNFINISHED or waited >= seconds or context.stopping.is_set():
            return job
        # Any process may end the job, so the database is asked, at intervals that add a twentieth to the wait.
        await asyncio.sleep(min(max(waited / 20, 0.005), 0.25, seconds - waited))


async def answer_submission(context: Context, job: Job, seconds: float) -> Response:
    context.job_queued.set()
    if seconds:
        job = await wait_for(context, job.id, seconds)
    if job.error or job.status == "cancelled":
        cancelled = problem(
            409, "job_cancelled", "The job was cancelled. Submit it anew, with a new Idempotency-Key if any."
        )
        response = problem_response(job.error or cancelled)
    else:
        response = json_response(job.model_dump(mode="json"))
        response.status_code = 201 if job.status == "succeeded" else 202
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return response
