"""Health checks, which need no key."""

from app.health.service import Health, readiness
from app.web.context import Service
from app.web.routing import make_router, needs

router = make_router("Health", "/health")


@router.get("/live")
@needs(None)
async def check_live() -> Health:
    """Whether the process answers."""
    return Health()


@router.get("/ready")
@needs(None)
async def check_ready(context: Service) -> Health:
    """200 if the server can predict, with warnings about anything else that it cannot do; otherwise 503."""
    return await readiness(context.database, context.stopping.is_set())
