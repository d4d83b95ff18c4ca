"""POST /v1/models/{model}/outcomes"""

from typing import Annotated

from fastapi import Body, Response

from app.jobs.schemas import Job
from app.jobs.waiting import STILL_GOING, Submitting
from app.outcomes import service
from app.outcomes.schemas import Joined, OutcomesRequest
from app.web.context import ModelName
from app.web.examples import NEW_DATASET_ID, example
from app.web.routing import make_router, needs

router = make_router("Monitoring", "/v1/models")


class OutcomesJob(Job):
    result: Joined | None  # type: ignore[assignment]


@router.post("/{model}/outcomes", status_code=201, response_model=OutcomesJob, responses=STILL_GOING)
@needs("train")
async def join_outcomes(
    model: ModelName,
    request: Annotated[OutcomesRequest, Body(openapi_examples=example({"dataset": NEW_DATASET_ID}))],
    submitter: Submitting,
) -> Response:
    """Give logged rows their true outcomes, by the caller's own ids. It is safe to repeat."""
    return await submitter.answer(service.submit, model, request)
