"""Holding a request open until its job ends."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from starlette.requests import ClientDisconnect

from app.auth.callers import Caller
from app.base.errors import problem
from app.jobs import service
from app.jobs.ends import Ends
from app.jobs.schemas import UNFINISHED, Job
from app.web.context import Calling, Context, IdempotencyKey, Service
from app.web.examples import example
from app.web.responses import json_response, problem_response

Wait = Annotated[
    float, Query(ge=0, le=3600, description="The most seconds to wait for the job.", openapi_examples=example(60))
]
STILL_GOING: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "The job is still going."}}


# One for each web worker.
_shared_ends = cache(Ends)


async def wait_for(context: Context, request: Request, job_id: str, seconds: float, caller: Caller) -> Job:
    deadline = time.monotonic() + seconds
    while True:
        job = await asyncio.to_thread(service.get, context.database, job_id, caller)
        left = deadline - time.monotonic()
        if job.status not in UNFINISHED or left <= 0 or context.stopping.is_set():
            return job
        with _shared_ends(context.database, context.stopping).watch(job_id) as ended:
            await _while_connected(request, ended, left)


async def _while_connected(request: Request, event: asyncio.Future[None], seconds: float) -> None:
    """Waits for the event, and raises if the caller goes first."""
    leaving = asyncio.create_task(_departure(request))
    try:
        await asyncio.wait([event, leaving], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if leaving.done():
            leaving.result()
            raise ClientDisconnect
    finally:
        leaving.cancel()


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


@dataclass
class Submitter:
    """What the endpoints that start a job have in common."""

    context: Context
    request: Request
    sender: service.Sender
    seconds: float

    async def answer(self, submit: Callable[..., Job], *arguments: object) -> Response:
        job = await asyncio.to_thread(submit, self.context.database, self.sender, *arguments)
        self.context.job_queued.set()
        if self.seconds:
            job = await wait_for(self.context, self.request, job.id, self.seconds, self.sender.caller)
        if job.error or job.status == "cancelled":
            detail = "The job was cancelled. Submit it anew, with a new Idempotency-Key if any."
            response = problem_response(job.error or problem(409, "job_cancelled", detail))
        else:
            response = json_response(job.model_dump(mode="json"))
            response.status_code = 201 if job.status == "succeeded" else 202
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return response


async def _submitter(
    context: Service, request: Request, caller: Calling, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Submitter:
    sender = service.Sender(caller, idempotency_key, context.settings.max_queued_jobs)
    return Submitter(context, request, sender, wait)


Submitting = Annotated[Submitter, Depends(_submitter)]
