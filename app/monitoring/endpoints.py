"""The prediction log and what is learned from it, and /metrics."""

import asyncio
import time
from typing import Annotated

from fastapi import Body, Query, Request, Response
from fastapi.responses import PlainTextResponse
from sqlalchemy.exc import OperationalError

from app.jobs import service as jobs
from app.monitoring import drift, log, performance, settings
from app.monitoring.feedback import label, not_logged
from app.monitoring.metrics import CONTENT_TYPE
from app.monitoring.prediction_ids import time_of
from app.monitoring.schemas import (
    ConfiguredModel,
    Drift,
    DriftQuery,
    Feedback,
    Labelled,
    LogPage,
    LogSettings,
    ModelSettings,
    Performance,
    PerformanceQuery,
)
from app.registry import service as registry
from app.registry.endpoints import Models
from app.web.context import Calling, ModelName, Paged, Service
from app.web.examples import example
from app.web.routing import make_router, needs

router = make_router("Monitoring")

# How long after a prediction its log entry may still be on its way.
_IN_FLIGHT_SECONDS = 5


@router.patch("/v1/models/{model}")
@needs("admin")
def configure_model(
    model: ModelName,
    change: Annotated[
        ModelSettings,
        Body(openapi_examples=example({"logging": {"sample": 1.0, "retention_days": 30, "id_column": "编号"}})),
    ],
    context: Service,
    force: Annotated[bool, Query(description="Shorten the retention even if that deletes entries.")] = False,
) -> ConfiguredModel:
    """Describe a model, or turn its prediction log on or off. That stores callers' rows, so it is off by default."""
    warnings = settings.configure(context.database, model, change, force)
    return ConfiguredModel(**dict(registry.get_model(context.database, model)), warnings=warnings)


@router.get("/v1/models/{model}/logging")
@needs("train")
def get_logging(model: ModelName, context: Service) -> LogSettings:
    """The settings of the prediction log, also while it is off."""
    return settings.get(context.database, model)


@router.get("/v1/models/{model}/predictions")
@needs("train")
def list_predictions(model: ModelName, paging: Paged, context: Service, models: Models) -> LogPage:
    """The logged requests with their answers and labels, newest first."""
    return log.page(context.database, models, model, paging)


@router.post("/v1/models/{model}/feedback")
@needs("predict")
async def send_feedback(model: ModelName, feedback: Feedback, context: Service, models: Models) -> Labelled:
    """Give the true outcomes of a logged prediction. A later label replaces an earlier one."""
    while not (labelled := await asyncio.to_thread(label, context.database, models, model, feedback)):
        if abs(time.time() - time_of(feedback.id)) > _IN_FLIGHT_SECONDS:
            raise not_logged(
                "Check the id and the model; or else it came before the log was on, was dropped or has expired."
            )
        await asyncio.sleep(0.05)
    return labelled


@router.get("/v1/models/{model}/performance")
@needs("train")
def get_performance(
    model: ModelName, query: Annotated[PerformanceQuery, Query()], context: Service, models: Models
) -> Performance:
    """Each version's metrics on the outcomes so far, beside its evaluation's; and those of canaries and shadows."""
    return performance.performance(context.database, models, model, query)


@router.get("/v1/models/{model}/drift")
@needs("train")
def get_drift(
    model: ModelName, query: Annotated[DriftQuery, Query()], context: Service, models: Models, caller: Calling
) -> Drift:
    """How far each feature and the score are from training: in the latest logged rows, by period, or in a data set."""
    return drift.drift(context.database, models, model, query, caller)


@router.get("/metrics", response_class=PlainTextResponse)
@needs("predict", all_models=True)
def get_metrics(request: Request, context: Service) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    try:
        with context.database.read() as session:
            counts = jobs.counts(session)
    except OperationalError:
        counts = None
    return Response(request.app.state.meters.exposition(counts), media_type=CONTENT_TYPE)
