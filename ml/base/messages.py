"""What users are told about their input: errors that stop the work, and notices that do not."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple, NotRequired

from typing_extensions import TypedDict

from ml.base.arrays import Ints

ROWS_NAMED = 20
MORE_FAULTS = " See errors for the others."
_QUOTED_LENGTH = 60


class Remedy(TypedDict):
    """An option that would settle it, and the value to give it: null if only the caller can know that."""

    option: str
    value: str | int | float | bool | None


class Advice(NamedTuple):
    """Remedies, and a sentence that names them as a caller of the API would write them."""

    words: str
    remedies: list[Remedy]


class Advised(TypedDict, total=False):
    remedies: list[Remedy]
    cause: str
    """With `remedies`: the message without its sentence about them, for a front end that has words of its own."""


class Notice(Advised):
    """Something that deserves a look, although the work went on. `rows` are the first few of `count`."""

    code: str
    message: str
    column: NotRequired[str]
    rows: NotRequired[list[int]]
    count: NotRequired[int]


class Fault(Advised):
    """One thing wrong with the input. Rows count from 0, and `line` is the row as a spreadsheet numbers it."""

    message: str
    row: NotRequired[int]
    line: NotRequired[int]
    column: NotRequired[str]


class InputError(Exception):
    """Input that cannot be used. The detail names the cause and the remedy; `advice` does that if an option is one."""

    def __init__(self, code: str, detail: str, faults: Sequence[Fault] = (), advice: Advice | None = None) -> None:
        # All of them, so that it can be raised in a child process.
        super().__init__(code, detail, list(faults[:ROWS_NAMED]), advice)
        self.code, self.faults = code, list(faults[:ROWS_NAMED])
        self.detail, self.advised = with_advice(detail, advice)

    def __str__(self) -> str:
        return self.detail


def advise(words: str, **options: Any) -> Advice:
    """Each option has a value, or a list of values to choose from."""
    choices = {option: values if isinstance(values, list) else [values] for option, values in options.items()}
    return Advice(words, [Remedy(option=option, value=value) for option in choices for value in choices[option]])


def with_advice(cause: str, advice: Advice | None) -> tuple[str, Advised]:
    """The whole message, and its parts as data."""
    if advice is None:
        return cause, Advised()
    return f"{cause} {advice.words}", Advised(cause=cause, remedies=advice.remedies)


def notice(
    code: str,
    message: str,
    column: str | None = None,
    rows: Collection[int] | Ints | None = None,
    count: int | None = None,
    advice: Advice | None = None,
) -> Notice:
    """`count` is how many rows or other things it concerns, if `rows` are not all of them."""
    message, advised = with_advice(message, advice)
    result = Notice(code=code, message=message)
    result.update(advised)  # type: ignore[typeddict-item]
    if column is not None:
        result["column"] = column
    if rows is not None:
        result["rows"] = [int(row) for row in islice(rows, ROWS_NAMED)]
        result["count"] = len(rows)
    if count is not None:
        result["count"] = int(count)
    return result


def row_error(code: str, faults: Sequence[Fault]) -> InputError:
    """An error whose detail is the first of the faults."""
    first = faults[0]
    place = [f"row {first['row']}"] if "row" in first else []
    place += [f"column {quote(first['column'])}"] if "column" in first else []
    more = MORE_FAULTS if len(faults) > 1 else ""
    return InputError(code, f"In {', '.join(place)}: {first['message']}{more}", faults)


def advised_row_error(code: str, found: Sequence[tuple[Fault, Advice | None]]) -> InputError:
    """Each fault is worded with its own advice. The error's remedies are those of the first."""
    faults: list[Fault] = []
    for fault, advice in found:
        message, advised = with_advice(fault["message"], advice)
        faults.append({**fault, "message": message, **advised})
    first, advice = found[0]
    if advice is None:
        return row_error(code, faults)
    words = advice.words + (MORE_FAULTS if len(faults) > 1 else "")
    return InputError(code, row_error(code, [first]).detail, faults, Advice(words, advice.remedies))


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…")


def quote_some(values: Sequence[object], most: int = 8) -> str:
    listed = ", ".join(quote(value) for value in values[:most])
    return listed if len(values) <= most else f"{listed} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def unknown_column(name: str, role: str, names: Sequence[str], kind: str = "column") -> InputError:
    close = get_close_matches(name[:200], names, n=1)
    remedy = f"Did you mean {quote(close[0])}?" if close else f"Use one of {quote_some(names)}."
    return InputError("unknown_column", f"{role} names {quote(name)}, which is not a {kind}. {remedy}")
