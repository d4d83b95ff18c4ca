"""Who is calling, and what they may do."""

from typing import Literal, NamedTuple, get_args

from app.base.errors import ServiceError
from ml.base.messages import quote

Scope = Literal["predict", "train", "admin"]
_RANKS = {scope: rank for rank, scope in enumerate(get_args(Scope))}


class Caller(NamedTuple):
    """Each scope includes those before it. `models` is None for a key that reaches them all."""

    id: str
    name: str
    scope: Scope
    models: frozenset[str] | None = None

    @property
    def only_owner(self) -> dict[str, str]:
        """The filter on the data sets and jobs that this caller sees."""
        return {} if self.models is None else {"owner": self.id}

    def require(self, scope: Scope, model: str | None = None) -> None:
        if _RANKS[self.scope] < _RANKS[scope]:
            detail = f"This needs a key with the scope {scope}, and this one has {self.scope}. Ask an admin for one."
            raise ServiceError(403, "insufficient_scope", detail)
        if self.models is not None and model is not None and model not in self.models:
            detail = f"This key is limited to other models than {quote(model)}. Ask an admin for one that reaches it."
            raise ServiceError(403, "model_not_allowed", detail)

    def require_all_models(self) -> None:
        if self.models is not None:
            raise ServiceError(
                403, "model_not_allowed", "This concerns every model. Use a key that is not limited to some."
            )

    def require_ownership(self, owner: str) -> None:
        if owner != self.id and self.scope != "admin":
            raise ServiceError(403, "insufficient_scope", "Another key made this. Use that key, or an admin's.")


ADMIN = Caller("admin", "admin", "admin")
