"""Routes that check the caller's scope, refuse unknown query options and read any body as strict JSON."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Message

from app.auth.callers import Scope
from app.base.errors import ServiceError
from ml.base.messages import quote
from ml.table.formats.strict_json import parse_json

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_LARGE_BODY = 32 << 20


class _Need(NamedTuple):
    scope: Scope | None
    all_models: bool


_NEEDS: dict[Callable[..., Any], _Need] = {}


def needs(scope: Scope | None, all_models: bool = False) -> Callable[[Endpoint], Endpoint]:
    """The least scope that may call an endpoint; None for the few that the gateway leaves open."""

    def note(endpoint: Endpoint) -> Endpoint:
        _NEEDS[endpoint] = _Need(scope, all_models)
        return endpoint

    return note


class _Route(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # An endpoint without `needs` stops the start here.
        self._need = _NEEDS[endpoint]
        options["openapi_extra"] = {**(options.get("openapi_extra") or {}), "x-scope": self._need.scope}
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known: list[str] = []
        for parameter in (p for part in (self.dependant, *self.dependant.dependencies) for p in part.query_params):
            kind = parameter.field_info.annotation
            known += kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else [parameter.alias]

        async def handle_strictly(request: Request) -> Response:
            if self._need.scope:
                request.scope["caller"].require(self._need.scope, request.path_params.get("model"))
            if self._need.all_models:
                request.scope["caller"].require_all_models()
            for name in request.query_params:
                if name not in known:
                    remedy = f"Use {', '.join(known)}." if known else "This request takes none."
                    raise ServiceError(422, "invalid_request", f"{quote(name)} is not a query option. {remedy}")
            return await handle(await _as_json(request) if self.body_field else request)

        return handle_strictly


async def whole_body(request: Request) -> bytes:
    """As `request.body()`, but a large one is put together off the event loop."""
    chunks = [chunk async for chunk in request.stream()]
    if sum(map(len, chunks)) < _LARGE_BODY:
        return b"".join(chunks)
    return await asyncio.to_thread(b"".join, chunks)


async def _as_json(request: Request) -> Request:
    """`curl -d` labels its body as a form, so the label is not heeded."""
    body = await request.body()
    if body:
        parse_json(body)

    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await request.receive()

    headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
    return Request({**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}, replay)


def make_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=prefix, tags=[tag], route_class=_Route, generate_unique_id_function=lambda route: route.name
    )
