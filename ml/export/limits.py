"""An export gives the service's answers, or is refused with the reason."""

from collections.abc import Iterable, Iterator

from ml.base.messages import InputError


def refusal(detail: str) -> InputError:
    return InputError("not_exportable", detail)


def too_large(reason: str) -> InputError:
    remedy = "Export it as onnx or json, or train a smaller model."
    return InputError("export_too_large", f"The model is too large for this format: {reason}. {remedy}")


def within(characters: int, pieces: Iterable[str]) -> Iterator[str]:
    """The pieces of a text that can be far longer than its model, until they pass the limit."""
    left = characters
    for piece in pieces:
        if (left := left - len(piece)) < 0:
            raise too_large(f"it would take over {characters:,} characters")
        yield piece
