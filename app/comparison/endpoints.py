"""POST /v1/models/{model}/compare"""

import asyncio
from typing import Annotated

from fastapi import Body, Response

from app.comparison import service
from app.comparison.schemas import CompareRequest, Comparison
from app.jobs.schemas import Job
from app.jobs.waiting import STILL_GOING, IdempotencyKey, Wait, answer_submission
from app.web.context import Caller, ModelName, Service
from app.web.examples import NEW_DATASET_ID, example
from app.web.routing import make_router

router = make_router("Training", "/v1/models")


class ComparisonJob(Job):
    result: Comparison | None  # type: ignore[assignment]


@router.post("/{model}/compare", status_code=201, response_model=ComparisonJob, responses=STILL_GOING)
async def compare_versions(
    model: ModelName,
    request: Annotated[
        CompareRequest, Body(openapi_examples=example({"versions": ["production", 2], "dataset": NEW_DATASET_ID}))
    ],
    context: Service,
    caller: Caller,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Test whether two versions differ, on the rows of a data set that neither has seen."""
    job = await asyncio.to_thread(service.submit, context.database, model, request, caller, idempotency_key)
    return await answer_submission(context, job, wait)
