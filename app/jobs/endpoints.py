"""/v1/jobs"""

from typing import Annotated, Any

from fastapi import Query

from app.jobs import service
from app.jobs.schemas import Job, JobFilter, JobPage
from app.jobs.waiting import Wait, wait_for
from app.web.context import JobId, Service
from app.web.routing import make_router

router = make_router("Jobs", "/v1/jobs")


@router.get("")
def list_jobs(wanted: Annotated[JobFilter, Query()], context: Service) -> JobPage:
    """The jobs, newest first."""
    return service.page(context.database, wanted)


@router.get("/{id}")
async def get_job(job_id: JobId, context: Service, wait: Wait = 0) -> Job:
    """A job's status and progress. With `wait`, the answer comes as soon as the job ends."""
    return await wait_for(context, job_id, wait)


@router.get("/{id}/result")
def get_job_result(job_id: JobId, context: Service) -> dict[str, Any]:
    """What a job that succeeded made. For training, that is its model and version."""
    return service.result(context.database, job_id)


@router.post("/{id}/cancel")
def cancel_job(job_id: JobId, context: Service) -> Job:
    """Stop a job, which then publishes nothing. One that has ended is returned as it is."""
    return service.cancel(context.database, job_id)
