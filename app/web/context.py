"""What endpoints are given."""

import asyncio
import threading
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request

from app.auth.callers import Caller
from app.base.names import MODEL_NAME, VERSION_REF
from app.base.paging import Paging
from app.base.settings import Settings
from app.db.database import Database
from app.web.examples import DATASET_ID, JOB_ID, MODEL, example


@dataclass
class Context:
    settings: Settings
    database: Database
    job_queued: threading.Event = field(default_factory=threading.Event)
    stopping: threading.Event = field(default_factory=threading.Event)
    # Parsing takes a few times a file's size in memory, so uploads take turns.
    parsing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


def version_in_path(in_example: int) -> Any:
    words = "A number, an alias or `latest`."
    return Path(pattern=VERSION_REF, description=words, openapi_examples=example(str(in_example)))


Service = Annotated[Context, Depends(_context)]
Calling = Annotated[Caller, Depends(_caller)]
Paged = Annotated[Paging, Query()]
ModelName = Annotated[str, Path(pattern=MODEL_NAME, description="The model's name.", openapi_examples=example(MODEL))]
VersionRef = Annotated[str, version_in_path(1)]
DatasetId = Annotated[str, Path(alias="id", openapi_examples=example(DATASET_ID))]
JobId = Annotated[str, Path(alias="id", openapi_examples=example(JOB_ID))]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Makes a retry of the same request return the same answer. Each new request needs a new key.",
    ),
]
