"""POST /v1/models/{model}/predict. `app.server.shortcuts` takes its valid requests past FastAPI."""

from typing import Annotated

from fastapi import Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from app.prediction.exchange import Exchange
from app.prediction.native import PREDICT_PATH, Native
from app.prediction.schemas import ListedRows, NamedRows, Prediction, PredictOptions
from app.prediction.service import Answer
from app.web.context import ModelName
from app.web.examples import example
from app.web.formats import file_contents
from app.web.routing import make_router, needs, whole_body

router = make_router("Prediction")

CallerKey = Annotated[
    str | None, Header(alias="Melonserve-Caller-Key", description="Keeps a caller with one version during a canary.")
]
_ANSWER = {
    "content": file_contents("csv", "parquet", "arrow"),
    "headers": {
        "Melonserve-Version": {"schema": {"type": "integer"}},
        "Melonserve-Prediction-Id": {"schema": {"type": "string"}},
        "Melonserve-Warnings": {
            "schema": {"type": "string"},
            "description": "With a file, its first warnings as JSON.",
        },
    },
}
_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"oneOf": [NamedRows.model_json_schema(), ListedRows.model_json_schema()]},
            "examples": {
                "rows": {"value": {"rows": [{"密度": 0.697, "含糖率": 0.46}]}},
                "columns": {"value": {"columns": ["密度", "含糖率"], "data": [[0.697, 0.46], [0.245, 0.057]]}},
            },
        },
        "text/csv": {"schema": {"type": "string"}, "examples": example("密度,含糖率\n0.697,0.46\n")},
        **file_contents("parquet", "arrow"),
    },
}


@router.post(
    PREDICT_PATH,
    response_model=Prediction,
    responses={200: _ANSWER},
    openapi_extra={"requestBody": _BODY},
)
@needs("predict")
async def predict(
    model: ModelName, options: Annotated[PredictOptions, Query()], request: Request, caller_key: CallerKey = None
) -> Response:
    """Predict a batch of rows. Columns bind by name, and a row's answer does not depend on its batch or format."""
    return await respond(request, Native, model, options)


async def respond(request: Request, protocol: type[Exchange], model: str, options: PredictOptions) -> Response:
    state, scope = request.app.state, request.scope
    exchange = protocol(options, dict(scope["headers"]), state.prediction_limits)
    body = await whole_body(request)
    answer: Answer = await state.predictions.answer(model, exchange, body, scope["id"], scope["share"])
    response = StreamingResponse(answer.parts()) if answer.rest else Response(answer.body)
    response.raw_headers = answer.headers
    return response
