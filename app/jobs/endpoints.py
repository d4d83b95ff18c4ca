"""/v1/jobs"""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from app.jobs import service
from app.jobs.schemas import Job, JobFilter, JobPage
from app.jobs.waiting import Wait, wait_for
from app.web.context import Calling, JobId, Service
from app.web.formats import accepted, content_type, file_contents
from app.web.responses import json_response
from app.web.routing import make_router, needs

router = make_router("Jobs", "/v1/jobs")


@router.get("")
@needs("train")
def list_jobs(wanted: Annotated[JobFilter, Query()], context: Service, caller: Calling) -> JobPage:
    """The jobs, newest first."""
    return service.page(context.database, wanted, caller)


@router.get("/{id}")
@needs("train")
async def get_job(job_id: JobId, request: Request, context: Service, caller: Calling, wait: Wait = 0) -> Job:
    """A job's status and progress. With `wait`, the answer comes as soon as the job ends."""
    return await wait_for(context, request, job_id, wait, caller)


@router.get(
    "/{id}/result", response_model=dict[str, Any], responses={200: {"content": file_contents("csv", "parquet")}}
)
@needs("train")
def get_job_result(
    job_id: JobId,
    request: Request,
    context: Service,
    caller: Calling,
    format: Annotated[Literal["csv", "parquet"] | None, Query(description="For a file; overrules `Accept`.")] = None,
    spreadsheet: Annotated[bool, Query(description="Guard text in a CSV file that looks like a formula.")] = False,
) -> Response:
    """What a job that succeeded made: a file for scoring, and otherwise JSON."""
    result, file = service.result(context.database, job_id, caller)
    if file is None:
        return json_response(result)
    from app.jobs.files import result_file

    accept = request.headers.get("accept", "").replace("application/json", "*/*")
    kind = format or accepted(accept, (result["format"], "csv", "parquet"))
    headers = {"Content-Disposition": f'attachment; filename="predictions.{kind}"'}
    return StreamingResponse(
        result_file(context.database, job_id, file, kind, spreadsheet), 200, headers, content_type(kind)
    )


@router.post("/{id}/cancel")
@needs("train")
def cancel_job(job_id: JobId, context: Service, caller: Calling) -> Job:
    """Stop a job, which then publishes nothing. One that has ended is returned as it is."""
    return service.cancel(context.database, job_id, caller)


@router.delete("/{id}", status_code=204)
@needs("train")
def delete_job(job_id: JobId, context: Service, caller: Calling) -> None:
    """Forget a job that has ended, with its result and its Idempotency-Key. A version that it made stays."""
    service.remove(context.database, job_id, caller)
