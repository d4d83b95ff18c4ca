"""/v1/keys"""

from typing import Annotated

from fastapi import Body, Path

from app.keys import service
from app.keys.schemas import Identity, Key, KeyPage, KeyRequest, NewKey
from app.web.context import Calling, Paged, Service
from app.web.examples import example
from app.web.routing import make_router, needs

router = make_router("Keys", "/v1")

KeyId = Annotated[str, Path(alias="id", description="The `id` that the key was made with.")]
_EXAMPLE = example({"name": "checkout", "scope": "predict", "models": ["example"]})


@router.post("/keys", status_code=201)
@needs("admin", all_models=True)
def create_key(
    request: Annotated[KeyRequest, Body(openapi_examples=_EXAMPLE)], context: Service, caller: Calling
) -> NewKey:
    """Make a key. Its secret is in this answer alone."""
    return service.create(context.database, request, caller)


@router.get("/keys")
@needs("admin", all_models=True)
def list_keys(paging: Paged, context: Service) -> KeyPage:
    """The keys that were made here and not revoked, oldest first."""
    return service.page(context.database, paging)


@router.get("/keys/{id}")
@needs("admin", all_models=True)
def get_key(key_id: KeyId, context: Service) -> Key:
    """A key's name and reach."""
    return service.get(context.database, key_id)


@router.delete("/keys/{id}", status_code=204)
@needs("admin", all_models=True)
def revoke_key(key_id: KeyId, context: Service) -> None:
    """Revoke a key. Once this returns, every worker on the machine refuses it."""
    service.revoke(context.database, key_id)


@router.get("/me")
@needs("predict")
async def get_identity(caller: Calling) -> Identity:
    """The key that sent this request."""
    models = None if caller.models is None else sorted(caller.models)
    return Identity(id=caller.id, name=caller.name, scope=caller.scope, models=models)
