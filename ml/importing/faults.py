"""Saying why another library's model cannot be taken."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ml.base.messages import InputError, quote

Parsed = TypeVar("Parsed", bound=BaseModel)


def not_reproducible(what: str, remedy: str) -> InputError:
    return InputError("not_importable", f"The model has {what}, which Melonserve cannot reproduce exactly. {remedy}")


def damaged(wish: str) -> InputError:
    return InputError("invalid_model", f"This is not a valid model file: {wish}. Save it again, and send it as it is.")


def require(holds: object, wish: str) -> None:
    if not holds:
        raise damaged(wish)


def parsed(shape: type[Parsed], document: object, *place: str) -> Parsed:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        raise damaged(f"{quote('.'.join(map(str, (*place, *first['loc']))))} is wrong ({first['msg']})") from None
