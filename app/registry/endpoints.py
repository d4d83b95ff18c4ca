"""/v1/models: the registry."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from app.base.errors import ServiceError
from app.registry import service
from app.registry.cache import ModelCache
from app.registry.schemas import ModelPage, ModelSummary, TreeNodes, Version, VersionPage
from app.web.context import Calling, ModelName, Paged, SecondRef, Service, VersionRef
from app.web.examples import example
from app.web.formats import warning_headers
from app.web.responses import json_response
from app.web.routing import make_router, needs
from ml.models.linear.coefficients import Coefficients, coefficient_table
from ml.models.linear.model import LogisticModel
from ml.models.trees.model import TreeModel
from ml.models.trees.readable import readable_nodes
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


@router.get("/{model}/versions/{ref}/schema")
@needs("predict")
def get_input_schema(model: ModelName, ref: VersionRef, models: Models) -> dict[str, Any]:
    """The JSON Schema of one input row."""
    return row_schema(models.get(model, ref).model.schema)


@router.get("/{model}/versions/{ref}/coefficients")
@needs("train")
def get_coefficients(model: ModelName, ref: VersionRef, models: Models, context: Service) -> Coefficients:
    """A logistic model's coefficients in the columns' own units, with their standard errors where those are valid."""
    version = service.get_version(context.database, model, ref)
    loaded = models.get(model, str(version.version)).model
    if not isinstance(loaded.predictor, LogisticModel):
        raise ServiceError(422, "not_logistic", "Only a logistic model has coefficients. See this version's /tree.")
    return coefficient_table(loaded.predictor, loaded.classes, version.inference)


@router.get("/{model}/versions/{ref}/tree", response_model=TreeNodes)
@needs("train")
def get_tree(
    model: ModelName,
    ref: SecondRef,
    models: Models,
    index: Annotated[int, Query(ge=0, description="Which of a forest's trees.")] = 0,
) -> Response:
    """A tree's nodes, as a flat list, with the splits that lost at each."""
    loaded = models.get(model, ref).model
    trees = loaded.predictor
    if not isinstance(trees, TreeModel):
        raise ServiceError(422, "not_a_tree", "This version is not a tree. See its /coefficients.")
    nodes = readable_nodes(trees, trees.tree_at(index), loaded.schema, loaded.classes, loaded.tie_order)
    return json_response({"classes": loaded.classes or None, "nodes": nodes})


@router.delete("/{model}/versions/{ref}", status_code=204)
@needs("admin")
def delete_version(model: ModelName, ref: SecondRef, context: Service, response: Response) -> None:
    """Delete a version that no alias points at. `Melonserve-Warnings` tells if a rollback needed it."""
    response.raw_headers += warning_headers(service.remove_version(context.database, model, ref))


@router.delete("/{model}", status_code=204)
@needs("admin")
def delete_model(
    model: ModelName, context: Service, force: Annotated[bool, Query(openapi_examples=example(True))] = False
) -> None:
    """Delete a model and all its versions. One that has an alias needs `force`."""
    service.remove_model(context.database, model, force)
