"""Saying where a model file is wrong."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from ml.base.messages import InputError, quote

Parsed = TypeVar("Parsed", bound=BaseModel)


class InvalidModelError(InputError):
    def __init__(self, fault: str) -> None:
        remedy = "Send what export?format=json, XGBoost's save_model as JSON, or LightGBM's save_model wrote."
        super().__init__("invalid_model", f"This is not a valid model file. {fault}. {remedy}")
        # So that it can be raised in a child process.
        self.fault, self.args = fault, (fault,)


def require(holds: object, place: str, wish: str) -> None:
    if not holds:
        raise invalid(place, wish)


def distinct(items: Sequence[Hashable]) -> bool:
    return len(set(items)) == len(items)


class Mismatch(NamedTuple):
    """The first place where a document does not have its shape. `kind` and `message` are pydantic's."""

    place: str
    kind: str
    message: str


def parsed_or_refused(
    shape: type[Parsed], document: object, place: Sequence[str], refusal: Callable[[Mismatch], InputError]
) -> Parsed:
    """`place` is where the document stands in its file."""
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        where = ".".join(map(str, (*place, *first["loc"])))
        raise refusal(Mismatch(where, first["type"], first["msg"])) from None


def parsed(shape: type[Parsed], document: object, *place: str) -> Parsed:
    return parsed_or_refused(shape, document, place, _wrong_shape)


def _wrong_shape(mismatch: Mismatch) -> InputError:
    has_nul = mismatch.kind == "string_pattern_mismatch"
    return invalid(mismatch.place, "must hold no NUL" if has_nul else f"is wrong: {mismatch.message}")


def invalid(place: str, wish: str) -> InputError:
    return InvalidModelError(f"{quote(place) if place else 'The body'} {wish}")
