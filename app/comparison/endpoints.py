"""POST /v1/models/{model}/compare"""

from typing import Annotated

from fastapi import Body, Response

from app.comparison import service
from app.comparison.schemas import CompareRequest, Comparison
from app.jobs.schemas import Job
from app.jobs.waiting import STILL_GOING, Submitting
from app.web.context import ModelName
from app.web.examples import NEW_DATASET_ID, example
from app.web.routing import make_router, needs

router = make_router("Training", "/v1/models")


class ComparisonJob(Job):
    result: Comparison | None  # type: ignore[assignment]


@router.post("/{model}/compare", status_code=201, response_model=ComparisonJob, responses=STILL_GOING)
@needs("train")
async def compare_versions(
    model: ModelName,
    request: Annotated[
        CompareRequest, Body(openapi_examples=example({"versions": ["production", 2], "dataset": NEW_DATASET_ID}))
    ],
    submitter: Submitting,
) -> Response:
    """Test whether two versions differ, on the rows of a data set that neither has seen."""
    return await submitter.answer(service.submit, model, request)
