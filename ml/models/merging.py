"""One flat shape for the API, made of the shapes that algorithms, plots or exports each have for themselves."""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, SerializeAsAny, SkipValidation, ValidationError, create_model
from pydantic.fields import FieldInfo

from ml.base.messages import InputError

Shape = TypeVar("Shape", bound=BaseModel)


def merged(name: str, base: type[Shape], shapes: Mapping[str, type[BaseModel]], doc: str | None = None) -> type[Shape]:
    """Every field of these owners' shapes, each optional and described in the words of each of its owners."""
    owned = defaultdict[str, dict[str, FieldInfo]](dict)
    for owner, shape in shapes.items():
        for field_name, field in shape.model_fields.items():
            owned[field_name][owner] = field
    fields: dict[str, Any] = {
        field_name: (_annotation(by_owner), Field(None, description=_description(by_owner)))
        for field_name, by_owner in owned.items()
    }
    return create_model(name, __base__=base, __doc__=doc, **fields)


def own_part(shape: type[Shape], given: Mapping[str, object], code: str, owner: str) -> Shape:
    """The values that were given, held to this owner's own bounds."""
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
        name = faults[0]["loc"][0]
        wishes = dict.fromkeys(fault["msg"].removeprefix("Input ") for fault in faults if fault["loc"][0] == name)
        raise InputError(code, f"For {owner}, {name} {', or '.join(wishes)}.") from None


def _annotation(by_owner: dict[str, FieldInfo]) -> Any:
    """Where the owners differ, only the one that is asked can check a value."""
    annotations = {repr(found := field.rebuild_annotation()): found for field in by_owner.values()}
    either = reduce(or_, annotations.values()) | None
    if len(annotations) == 1:
        return either
    return Annotated[either, SkipValidation, SerializeAsAny()]  # type: ignore[type-arg]


def _description(by_owner: dict[str, FieldInfo]) -> str | None:
    owners_of = defaultdict[str, list[str]](list)
    for owner, field in by_owner.items():
        if field.description:
            owners_of[field.description].append(owner)
    return "\n\n".join(f"({', '.join(owners)}) {words}" for words, owners in owners_of.items()) or None
