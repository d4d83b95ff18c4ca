"""Plots of versions and data sets, as SVG."""

from typing import Annotated

from fastapi import Path, Query, Response

from app.plots import service
from app.plots.schemas import PlotName, PlotOptions, ScatterOptions
from app.registry.endpoints import Models
from app.registry.service import get_version
from app.web.context import Calling, DatasetId, ModelName, Service, VersionRef
from app.web.examples import example
from app.web.routing import make_router, needs

router = make_router("Plots", "/v1")

_HEADERS = {"Content-Security-Policy": "default-src 'none'", "X-Content-Type-Options": "nosniff"}


class SvgResponse(Response):
    media_type = "image/svg+xml"


@router.get("/models/{model}/versions/{ref}/plots/{kind}.svg", response_class=SvgResponse)
@needs("train")
def get_plot(
    model: ModelName,
    ref: VersionRef,
    kind: Annotated[PlotName, Path(openapi_examples=example("boundary"))],
    options: Annotated[PlotOptions, Query()],
    models: Models,
    context: Service,
    caller: Calling,
) -> Response:
    """A picture of a version. One that does not apply to it is a 422 with the reason."""
    version = get_version(context.database, model, ref)
    subject = service.Subject(context.database, caller, version, models.get(model, version.version).model)
    return SvgResponse(service.version_plot(kind, subject, options), headers=_HEADERS)


@router.get("/datasets/{id}/plots/scatter.svg", response_class=SvgResponse)
@needs("train")
def get_scatter_plot(
    dataset_id: DatasetId, options: Annotated[ScatterOptions, Query()], context: Service, caller: Calling
) -> Response:
    """A data set's rows over two columns, coloured by a third. Of a large one, a sample."""
    return SvgResponse(service.dataset_plot(context.database, dataset_id, options, caller), headers=_HEADERS)
