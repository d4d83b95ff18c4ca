"""/v1/models/{model}/aliases"""

from typing import Annotated

from fastapi import Body, Path, Query

from app.base.names import ALIAS_NAME
from app.registry.endpoints import Models
from app.rollouts import service
from app.rollouts.schemas import Alias, AliasMove, MovePage, Revision, Rollback
from app.web.context import Calling, IdempotencyKey, ModelName, Paged, Service
from app.web.examples import example
from app.web.routing import make_router, needs

router = make_router("Rollouts", "/v1/models/{model}/aliases/{alias}")

AliasName = Annotated[str, Path(pattern=ALIAS_NAME, openapi_examples=example("staging"))]
_EXAMPLE = example({"version": 1, "canary": {"version": 2, "share": 0.1}})


@router.put("")
@needs("admin")
def set_alias(
    model: ModelName,
    alias: AliasName,
    move: Annotated[AliasMove, Body(openapi_examples=_EXAMPLE)],
    context: Service,
    models: Models,
    caller: Calling,
    force: Annotated[bool, Query(description="The same as `force` in the body.")] = False,
) -> Alias:
    """Load and try a version, and point an alias at it. Once this returns, every worker on the machine serves it."""
    move.force |= force
    return service.move(context.database, models, model, alias, move, caller)


@router.get("")
@needs("train")
def get_alias(model: ModelName, alias: AliasName, context: Service) -> Alias:
    """An alias's version, canary, shadow and revision."""
    return service.get(context.database, model, alias)


@router.post("/rollback")
@needs("admin")
def roll_back_alias(
    model: ModelName,
    alias: AliasName,
    context: Service,
    models: Models,
    caller: Calling,
    request: Annotated[Rollback | None, Body(openapi_examples=example({"expected_revision": 1}))] = None,
    idempotency_key: IdempotencyKey = None,
) -> Alias:
    """End a canary or a shadow, or else return to the version before. Each call goes one step further back."""
    return service.roll_back(context.database, models, model, alias, request or Rollback(), caller, idempotency_key)


@router.get("/history")
@needs("train")
def get_alias_history(model: ModelName, alias: AliasName, paging: Paged, context: Service) -> MovePage:
    """Who moved the alias where, newest first."""
    return service.history(context.database, model, alias, paging)


@router.delete("", status_code=204)
@needs("admin")
def delete_alias(
    model: ModelName,
    alias: AliasName,
    context: Service,
    caller: Calling,
    expected_revision: Annotated[
        Revision | None, Query(description="Delete it only if this is its `revision`.")
    ] = None,
) -> None:
    """Delete an alias. Its version and its history stay."""
    service.remove(context.database, model, alias, caller, expected_revision)
