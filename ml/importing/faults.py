"""Saying why another library's model cannot be taken."""

from ml.base.messages import InputError, quote
from ml.export.file.faults import Mismatch, Parsed, parsed_or_refused


def not_reproducible(what: str, remedy: str) -> InputError:
    return InputError("not_importable", f"The model has {what}, which Melonserve cannot reproduce exactly. {remedy}")


def damaged(wish: str) -> InputError:
    return InputError("invalid_model", f"This is not a valid model file: {wish}. Save it again, and send it as it is.")


def require(holds: object, wish: str) -> None:
    if not holds:
        raise damaged(wish)


def require_one_length(*lengths: int) -> None:
    """Of the lists that describe one tree."""
    require(len(set(lengths)) == 1, "a tree's lists differ in length")


def require_few_features(count: int, most: int) -> None:
    require(count <= most, f"it has over {most:,} features")


def parsed(shape: type[Parsed], document: object, *place: str) -> Parsed:
    return parsed_or_refused(shape, document, place, _wrong_shape)


def _wrong_shape(mismatch: Mismatch) -> InputError:
    return damaged(f"{quote(mismatch.place)} is wrong ({mismatch.message})")
