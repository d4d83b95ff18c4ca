"""Health checks, which need no key."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select

from app.db.tables import GenerationRow
from app.errors import ServiceError
from app.web.context import Service
from app.web.routing import make_router

router = make_router("Health", "/health")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/live")
async def check_live() -> Health:
    """Whether the process answers."""
    return Health()


@router.get("/ready")
def check_ready(context: Service) -> Health:
    """Whether the server can take requests: its prediction kernels are loaded, and its database answers."""
    if context.stopping.is_set():
        raise ServiceError(
            503, "stopping", "The server is stopping. Send requests to another, or wait for its restart."
        )
    with context.database.read() as session:
        session.execute(select(GenerationRow.value))
    return Health()
