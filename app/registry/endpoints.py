"""/v1/models: the registry."""

from typing import Annotated, Any

from fastapi import Body, Depends, Query, Request, Response
from pydantic import BaseModel

from app.base.errors import ServiceError
from app.registry import deletion, service
from app.registry.cache import ModelCache
from app.registry.offers import kind_of, outline_of
from app.registry.schemas import Annotations, ModelPage, ModelSummary, Version, VersionPage
from app.web.context import Calling, ModelName, Paged, Service, VersionRef, version_in_path
from app.web.examples import ALGORITHMS, example
from app.web.formats import warning_headers
from app.web.responses import json_response
from app.web.routing import make_router, needs
from ml.models.kind import View
from ml.models.kinds import all_kinds, kind_name_of, kind_named
from ml.models.params import QueryOptions
from ml.table.batches.json_batch import row_schema

router = make_router("Models", "/v1/models")


async def _cache(request: Request) -> ModelCache:
    cache: ModelCache = request.app.state.models
    return cache


Models = Annotated[ModelCache, Depends(_cache)]


@router.get("")
@needs("predict")
def list_models(paging: Paged, context: Service, caller: Calling) -> ModelPage:
    """The models, by name."""
    return service.model_page(context.database, paging, caller)


@router.get("/{model}")
@needs("predict")
def get_model(model: ModelName, context: Service) -> ModelSummary:
    """A model's aliases and its latest version."""
    return service.get_model(context.database, model)


@router.get("/{model}/versions")
@needs("train")
def list_versions(model: ModelName, paging: Paged, context: Service) -> VersionPage:
    """A model's versions, oldest first."""
    return service.version_page(context.database, model, paging)


@router.get("/{model}/versions/{ref}")
@needs("train")
def get_version(model: ModelName, ref: VersionRef, context: Service) -> Version:
    """A version's features, metrics and warnings, and the request that reproduces it."""
    return service.get_version(context.database, model, ref)


@router.patch("/{model}/versions/{ref}")
@needs("train")
def annotate_version(
    model: ModelName,
    ref: VersionRef,
    change: Annotated[Annotations, Body(openapi_examples=example({"description": "A first try", "tags": ["book"]}))],
    context: Service,
) -> Version:
    """Give a version a description or tags."""
    return service.describe_version(context.database, model, ref, change)


@router.get("/{model}/versions/{ref}/schema")
@needs("predict")
def get_input_schema(model: ModelName, ref: VersionRef, models: Models) -> dict[str, Any]:
    """The JSON Schema of one input row."""
    return row_schema(models.get(model, ref).model.inputs)


def _add_view(name: str, described: View) -> None:
    def get_view(model: ModelName, ref: str, options: QueryOptions, models: Models, context: Service) -> Response:
        version = service.get_version(context.database, model, ref)
        if (view := kind_of(version).views.get(name)) is None:
            others = " or ".join(f"/{other}" for other in version.views) or "plots"
            raise ServiceError(422, described.code_if_absent, f"{described.if_absent} See this version's {others}.")
        document = view.make(models.get(model, version.version).model, outline_of(version), options)
        return json_response(document.model_dump() if isinstance(document, BaseModel) else document)

    # The OpenAPI example names a version of the example model that has this view.
    having_it = (number for number, one in enumerate(ALGORITHMS, 1) if name in kind_named(kind_name_of(one)).views)
    get_view.__annotations__["ref"] = Annotated[str, version_in_path(next(having_it, 1))]
    get_view.__annotations__["options"] = Annotated[described.options, Query()]
    route = {"name": f"get_{name}", "description": described.description, "response_model": described.shape}
    router.add_api_route(f"/{{model}}/versions/{{ref}}/{name}", needs("train")(get_view), **route)  # type: ignore[arg-type]


for _name, _view in {name: view for kind in all_kinds() for name, view in kind.views.items()}.items():
    _add_view(_name, _view)


@router.delete("/{model}/versions/{ref}", status_code=204)
@needs("admin")
def delete_version(
    model: ModelName, ref: Annotated[str, version_in_path(2)], context: Service, response: Response
) -> None:
    """Delete a version that no alias points at. `Melonserve-Warnings` tells if a rollback needed it."""
    response.raw_headers += warning_headers(deletion.remove_version(context.database, model, ref))


@router.delete("/{model}", status_code=204)
@needs("admin")
def delete_model(
    model: ModelName, context: Service, force: Annotated[bool, Query(openapi_examples=example(True))] = False
) -> None:
    """Delete a model and all its versions. One that has an alias needs `force`."""
    deletion.remove_model(context.database, model, force)
