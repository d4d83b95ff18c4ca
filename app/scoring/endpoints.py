"""POST /v1/models/{model}/score"""

from typing import Annotated

from fastapi import Body, Response

from app.jobs.schemas import Job
from app.jobs.waiting import STILL_GOING, Submitting
from app.scoring import service
from app.scoring.schemas import ScoreRequest
from app.web.context import ModelName
from app.web.examples import DATASET_ID, example
from app.web.routing import make_router, needs

router = make_router("Prediction", "/v1/models")


@router.post("/{model}/score", status_code=201, response_model=Job, responses=STILL_GOING)
@needs("train")
async def score_dataset(
    model: ModelName,
    request: Annotated[ScoreRequest, Body(openapi_examples=example({"dataset": DATASET_ID, "keep": ["编号"]}))],
    submitter: Submitting,
) -> Response:
    """Predict every row of a stored data set. The file is at `/v1/jobs/{id}/result`."""
    return await submitter.answer(service.submit, model, request)
