"""POST /v1/models/{model}/train"""

from typing import Annotated, Any

from fastapi import Body, Response

from app.jobs.schemas import Job
from app.jobs.waiting import STILL_GOING, Submitting
from app.training import service
from app.training.schemas import TrainRequest, UpdateRequest
from app.web.context import ModelName, VersionRef
from app.web.examples import DATASET_ID, NEW_DATASET_ID, example
from app.web.routing import make_router, needs

router = make_router("Training", "/v1/models")

_SOURCE = {"dataset": DATASET_ID, "target": "好瓜", "ignore": ["编号"]}
_EXAMPLES: dict[str, Any] = {
    "logistic": {"value": {**_SOURCE, "algorithm": "logistic", "params": {"l2": 0}}},
    "tree": {"value": {**_SOURCE, "algorithm": "cart", "params": {"pruning": "none"}}},
    "additive": {"value": {**_SOURCE, "algorithm": "additive"}},
}


@router.post("/{model}/train", status_code=201, response_model=Job, responses=STILL_GOING)
@needs("train")
async def train_model(
    model: ModelName,
    request: Annotated[TrainRequest, Body(openapi_examples=_EXAMPLES)],
    submitter: Submitting,
) -> Response:
    """Train the model's next version. Its first goes into production; after that only you move the alias."""
    return await submitter.answer(service.submit, model, request)


@router.post("/{model}/versions/{ref}/update", status_code=201, response_model=Job, responses=STILL_GOING)
@needs("train")
async def update_version(
    model: ModelName,
    ref: VersionRef,
    request: Annotated[UpdateRequest, Body(openapi_examples=example({"dataset": NEW_DATASET_ID}))],
    submitter: Submitting,
) -> Response:
    """Make a logistic or linear version from this one and new rows alone. Updates of `latest` build on one another."""
    return await submitter.answer(service.submit_update, model, ref, request)
