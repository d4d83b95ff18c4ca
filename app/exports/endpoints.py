"""/v1/models: taking a version away, and bringing one in."""

import asyncio
import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Request, Response

from app.exports import service
from app.exports.example import MODEL_FILE
from app.exports.schemas import EXPORTS, ExportOptions, ImportOptions
from app.registry.endpoints import Models
from app.registry.schemas import Version
from app.web.context import Calling, ModelName, Service, VersionRef
from app.web.examples import example
from app.web.routing import make_router, needs, whole_body

router = make_router("Exports", "/v1/models")

_FILES: dict[str, Any] = {
    media_type: {"schema": {}} for media_type in (service.JSON_TYPE, *(one.media_type for one in EXPORTS.values()))
}
_IMPORT_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "object"}, "examples": example(MODEL_FILE)},
        "text/plain": {"schema": {"type": "string"}},
    },
}


@router.get("/{model}/versions/{ref}/export", response_class=Response, responses={200: {"content": _FILES}})
@needs("train")
def export_version(
    model: ModelName, ref: VersionRef, options: Annotated[ExportOptions, Query()], context: Service, models: Models
) -> Response:
    """The version as a file that gives the service's answers. If the format cannot, the request is refused."""
    file = service.export(context.database, models, model, ref, options)
    plain_name = re.sub(r"[^\w.-]", "_", file.name, flags=re.ASCII)
    headers = {
        "Content-Disposition": f"attachment; filename=\"{plain_name}\"; filename*=UTF-8''{quote(file.name, safe='')}",
        "X-Content-Type-Options": "nosniff",
        "Melonserve-Version": str(file.version),
    }
    return Response(file.content, headers=headers, media_type=file.media_type)


@router.post("/{model}/import", status_code=201, openapi_extra={"requestBody": _IMPORT_BODY})
@needs("train")
async def import_version(
    model: ModelName,
    options: Annotated[ImportOptions, Query()],
    request: Request,
    response: Response,
    context: Service,
    caller: Calling,
) -> Version:
    """Check a model file, and add it as the next version. A model's first goes into production.

    The file is from `export?format=json`, or XGBoost's JSON or LightGBM's text as `save_model` writes it.
    """
    body = await whole_body(request)
    async with context.parsing:
        version = await asyncio.to_thread(
            service.import_file, context.database, model, body, options, context.settings.max_columns, caller
        )
    response.headers["Location"] = f"/v1/models/{quote(model)}/versions/{version.version}"
    return version
