"""Faults in cells that an option would settle."""

from collections.abc import Sequence

from ml.base.messages import MORE_FAULTS, Advice, Fault, InputError, row_error, with_advice


def advised_row_error(code: str, found: Sequence[tuple[Fault, Advice | None]]) -> InputError:
    """Each fault is worded with its own advice. The error's remedies are those of the first."""
    faults: list[Fault] = [{**fault, "message": with_advice(fault["message"], advice)[0]} for fault, advice in found]
    first, advice = found[0]
    if advice is None:
        return row_error(code, faults)
    words = advice.words + (MORE_FAULTS if len(faults) > 1 else "")
    return InputError(code, row_error(code, [first]).detail, faults, Advice(words, advice.remedies))
