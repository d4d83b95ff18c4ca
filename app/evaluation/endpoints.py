"""POST /v1/models/{model}/evaluate"""

from typing import Annotated

from fastapi import Body, Response

from app.evaluation import service
from app.evaluation.schemas import Evaluated, EvaluateRequest
from app.jobs.schemas import Job
from app.jobs.waiting import STILL_GOING, Submitting
from app.web.context import ModelName
from app.web.examples import NEW_DATASET_ID, example
from app.web.routing import make_router, needs

router = make_router("Training", "/v1/models")


class EvaluationJob(Job):
    result: Evaluated | None  # type: ignore[assignment]


@router.post("/{model}/evaluate", status_code=201, response_model=EvaluationJob, responses=STILL_GOING)
@needs("train")
async def evaluate_version(
    model: ModelName,
    request: Annotated[EvaluateRequest, Body(openapi_examples=example({"dataset": NEW_DATASET_ID, "by": ["好瓜"]}))],
    submitter: Submitting,
) -> Response:
    """Measure a version on labelled rows, whole and by segment."""
    return await submitter.answer(service.submit, model, request)
