"""POST /v1/models/{model}/predict, as a FastAPI route and as a shortcut around FastAPI's costly routing."""

import re
from functools import lru_cache
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Query, Request, Response
from starlette.types import Send

from app.prediction.schemas import ListedRows, NamedRows, Prediction
from app.prediction.service import Predictions
from app.registry.service import PRODUCTION
from app.web.context import MODEL_NAME, VERSION_REF, ModelName
from app.web.examples import example
from app.web.routing import make_router

router = make_router("Prediction")

PREDICTION_PATH = re.compile(r"/v1/models/([^/]+)/predict")
_VERSION_HEADER = "Melonserve-Version"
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
    },
}


@router.post(
    "/v1/models/{model}/predict",
    response_model=Prediction,
    responses={200: {"headers": {_VERSION_HEADER: {"schema": {"type": "integer"}}}}},
    openapi_extra={"requestBody": _BODY},
)
async def predict(
    model: ModelName,
    request: Request,
    version: Annotated[str, Query(pattern=VERSION_REF, description="A number, an alias or `latest`.")] = PRODUCTION,
    strict: Annotated[bool, Query(description="Refuse unseen categories and unexpected missing values.")] = False,
) -> Response:
    """Predict a batch of rows. Columns bind by name, and a row's answer does not depend on its batch or format."""
    predictions: Predictions = request.app.state.predictions
    content_type = request.headers.get("content-type", "").encode("latin-1")
    number, answer = await predictions.answer(model, version, strict, content_type, await request.body())
    return Response(answer, headers={_VERSION_HEADER: str(number)}, media_type="application/json")


@lru_cache(maxsize=1024)
def plain_prediction(path: str, query: bytes) -> tuple[str, str, bool] | None:
    """The model, ref and strictness of a POST that the shortcut can take. The route words the errors of the rest."""
    match = PREDICTION_PATH.fullmatch(path)
    options = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    ref, strict = options.pop("version", PRODUCTION), options.pop("strict", "false")
    if match and re.fullmatch(MODEL_NAME, match[1]) and re.fullmatch(VERSION_REF, ref) and not options:
        return (match[1], ref, strict == "true") if strict in ("true", "false") else None
    return None


async def send_prediction(send: Send, version: int, answer: bytes) -> None:
    headers = [
        (b"content-type", b"application/json"),
        (b"content-length", b"%d" % len(answer)),
        (b"melonserve-version", b"%d" % version),
    ]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": answer})
