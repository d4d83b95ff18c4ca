"""Noticing that the caller of an open request has gone."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from app.web.routing import make_router


def make_waiting_router(tag: str, prefix: str) -> APIRouter:
    """For endpoints that use `while_connected`. One with a body is given a request that can only replay that body."""
    router = make_router(tag, prefix)

    class Route(router.route_class):  # type: ignore[name-defined, misc]
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle: Callable[[Request], Coroutine[Any, Any, Response]] = super().get_route_handler()

            async def handle_keeping_connection(request: Request) -> Response:
                request.scope["connection_receive"] = request.receive
                return await handle(request)

            return handle_keeping_connection

    router.route_class = Route
    return router


async def while_connected(request: Request, event: asyncio.Future[None], seconds: float) -> None:
    """Waits for the event, and raises if the caller goes first."""
    leaving = asyncio.create_task(_departure(request))
    try:
        await asyncio.wait([event, leaving], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if leaving.done():
            leaving.result()
            raise ClientDisconnect
    finally:
        leaving.cancel()


async def _departure(request: Request) -> None:
    while (await request.scope["connection_receive"]())["type"] != "http.disconnect":
        pass
