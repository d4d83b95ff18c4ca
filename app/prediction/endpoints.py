"""POST /v1/models/{model}/predict, as a FastAPI route and as a shortcut around FastAPI's costly routing."""

import re
from functools import lru_cache
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Query, Request, Response
from pydantic import ValidationError

from app.names import MODEL_NAME
from app.prediction.schemas import ListedRows, NamedRows, Prediction, PredictOptions
from app.prediction.service import Predictions
from app.web.context import ModelName
from app.web.examples import example
from app.web.formats import MEDIA_TYPES, accepted, content_type, file_contents
from app.web.routing import make_router

router = make_router("Prediction")

PREDICTION_PATH = re.compile(r"/v1/models/([^/]+)/predict")
_KINDS = tuple(MEDIA_TYPES)
_CONTENT_TYPES = {kind: content_type(kind).encode() for kind in _KINDS}
_ANSWER = {
    "content": file_contents("csv", "parquet", "arrow"),
    "headers": {
        "Melonserve-Version": {"schema": {"type": "integer"}},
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
    "/v1/models/{model}/predict",
    response_model=Prediction,
    responses={200: _ANSWER},
    openapi_extra={"requestBody": _BODY},
)
async def predict(model: ModelName, options: Annotated[PredictOptions, Query()], request: Request) -> Response:
    """Predict a batch of rows. Columns bind by name, and a row's answer does not depend on its batch or format."""
    headers, body = await answer(
        request.app.state.predictions, model, options, dict(request.scope["headers"]), await request.body()
    )
    return Response(body, headers={name.decode(): value.decode() for name, value in headers})


@lru_cache(maxsize=1024)
def plain_prediction(path: str, query: bytes) -> tuple[str, PredictOptions] | None:
    """The model and the options of a POST that the shortcut can take. The route words the errors of the rest."""
    match, given = PREDICTION_PATH.fullmatch(path), dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    if not (match and re.fullmatch(MODEL_NAME, match[1]) and given.keys() <= {"version", "strict"}):
        return None
    try:
        return match[1], PredictOptions.model_validate(given)
    except ValidationError:
        return None


async def answer(
    predictions: Predictions, model: str, options: PredictOptions, headers: dict[bytes, bytes], body: bytes
) -> tuple[list[tuple[bytes, bytes]], bytes]:
    """The headers and the body of the response."""
    kind = accepted(headers.get(b"accept", b"").decode("latin-1"), _KINDS)
    version, content, warnings = await predictions.answer(model, options, headers.get(b"content-type", b""), kind, body)
    sent = [
        (b"content-type", _CONTENT_TYPES[kind]),
        (b"content-length", b"%d" % len(content)),
        (b"melonserve-version", b"%d" % version),
    ]
    if warnings:
        sent.append((b"melonserve-warnings", warnings.encode()))
    return sent, content
