"""GET /v1/models/{model}/versions/{ref}/report"""

from fastapi.responses import HTMLResponse

from app.plots.service import Subject
from app.registry.endpoints import Models
from app.registry.service import get_version
from app.report import service
from app.web.context import Calling, ModelName, Service, VersionRef
from app.web.routing import make_router, needs

router = make_router("Models", "/v1/models")

_HEADERS = {"Content-Security-Policy": service.CONTENT_POLICY, "X-Content-Type-Options": "nosniff"}


@router.get("/{model}/versions/{ref}/report", response_class=HTMLResponse)
@needs("train")
def get_report(model: ModelName, ref: VersionRef, models: Models, context: Service, caller: Calling) -> HTMLResponse:
    """One HTML file about a version, for whoever must approve it. It needs nothing else, and prints well."""
    version = get_version(context.database, model, ref)
    subject = Subject(context.database, caller, version, models.get(model, version.version).model)
    return HTMLResponse(service.report(subject), headers=_HEADERS)
