"""Saying where a model file is wrong."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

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


def parsed(shape: type[Parsed], document: object, *place: str) -> Parsed:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        where = ".".join(map(str, (*place, *first["loc"])))
        wish = "must hold no NUL" if first["type"] == "string_pattern_mismatch" else f"is wrong: {first['msg']}"
        raise invalid(where, wish) from None


def invalid(place: str, wish: str) -> InputError:
    return InvalidModelError(f"{quote(place) if place else 'The body'} {wish}")
