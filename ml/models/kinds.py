"""The one table of kinds. Whatever differs between kinds or algorithms is looked up here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ml.models.kind import Algorithm, Kind

# By the name that a stored model has in `kind`. They are named and not imported, since they import what imports this.
KINDS = {
    "logistic": "ml.models.linear.kind:LOGISTIC",
    "linear": "ml.models.linear.kind:LINEAR",
    "additive": "ml.models.additive.kind:ADDITIVE",
    "trees": "ml.models.trees.kind:TREES",
    "boosted": "ml.models.trees.boosted.kind:BOOSTED",
    "blend": "ml.models.blend.kind:BLEND",
}


def kind_named(name: str) -> "Kind":
    kind: Kind = resolve_name(KINDS[name])
    return kind


def all_kinds() -> list["Kind"]:
    return list(map(kind_named, KINDS))


def algorithms() -> dict[str, "Algorithm"]:
    """In the order in which `auto` tries them, and breaks ties."""
    return {name: algorithm for kind in all_kinds() for name, algorithm in kind.algorithms.items()}


def kind_name_of(algorithm: str) -> str:
    return next(name for name in KINDS if algorithm in kind_named(name).algorithms)
