"""/v1/datasets"""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, Annotated

from fastapi import Query, Request, Response
from starlette.datastructures import UploadFile

from app.base.errors import ServiceError
from app.datasets import service
from app.datasets.schemas import Dataset, DatasetPage, Rows, UploadOptions
from app.web.context import Calling, DatasetId, Paged, Service
from app.web.examples import CSV, NEW_CSV
from app.web.responses import json_response
from app.web.routing import make_router, needs
from ml.base.spool import scratch_file

router = make_router("Data sets", "/v1/datasets")

_WRITE_BYTES = 2 << 20
_BINARY = {"type": "string", "format": "binary"}
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "text/csv": {
            "schema": {"type": "string"},
            "examples": {"watermelons": {"value": CSV}, "new_rows": {"value": NEW_CSV}},
        },
        "application/octet-stream": {"schema": _BINARY},
        "multipart/form-data": {"schema": {"type": "object", "required": ["file"], "properties": {"file": _BINARY}}},
    },
}


@router.post("", status_code=201, openapi_extra={"requestBody": _UPLOAD_BODY})
@needs("train")
async def upload_dataset(
    options: Annotated[UploadOptions, Query()], request: Request, response: Response, context: Service, caller: Calling
) -> Dataset:
    """Store a table. The format is told from the content. The same file and options give the same data set."""
    async with _received(request) as upload, context.parsing:
        limits = context.settings.read_limits
        dataset = await asyncio.to_thread(service.create, context.database, upload, options, limits, caller)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@asynccontextmanager
async def _received(request: Request) -> AsyncIterator[service.Upload]:
    """The upload in a nameless temporary file, which no failure can leave behind."""
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile) or len(form.multi_items()) > 1:
                detail = "The form must have one field, the file, named 'file'. Options go in the query string."
                raise ServiceError(422, "invalid_request", detail)
            digest = await asyncio.to_thread(hashlib.file_digest, upload.file, "sha256")  # type: ignore[arg-type]
            yield service.Upload(upload.file, digest.hexdigest(), upload.filename and upload.filename[:200])
    else:
        with scratch_file() as file:
            yield service.Upload(file, await _spool(request, file))


async def _spool(request: Request, file: IO[bytes]) -> str:
    """Gives the body's hash. Each stretch of it is hashed and written while the next arrives."""
    digest, chunks, size = hashlib.sha256(), list[bytes](), 0

    def write(taken: list[bytes]) -> None:
        for chunk in taken:
            digest.update(chunk)
            file.write(chunk)

    loop, under_way = asyncio.get_running_loop(), None
    try:
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size >= _WRITE_BYTES:
                if under_way:
                    await under_way
                under_way = loop.run_in_executor(None, write, chunks)
                chunks, size = [], 0
    finally:
        if under_way:
            await under_way
    await asyncio.to_thread(write, chunks)
    return digest.hexdigest()


@router.get("")
@needs("train")
def list_datasets(paging: Paged, context: Service, caller: Calling) -> DatasetPage:
    """The data sets, newest first."""
    return service.page(context.database, paging, caller)


@router.get("/{id}")
@needs("train")
def get_dataset(dataset_id: DatasetId, context: Service, caller: Calling) -> Dataset:
    """A data set's columns, and how its file was read."""
    return service.get(context.database, dataset_id, caller)


@router.get("/{id}/rows", response_model=Rows)
@needs("train")
def get_dataset_rows(
    dataset_id: DatasetId,
    context: Service,
    caller: Calling,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    """Some of the rows, in a shape that prediction takes."""
    dataset = service.get(context.database, dataset_id, caller)
    return json_response(service.show_rows(context.database, dataset, offset, limit))


@router.delete("/{id}", status_code=204)
@needs("train")
def delete_dataset(dataset_id: DatasetId, context: Service, caller: Calling, force: bool = False) -> None:
    """Delete a data set. One that a version or an unfinished job uses needs `force`."""
    service.remove(context.database, dataset_id, force, caller)
